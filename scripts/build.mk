# SPDX-License-Identifier: GPL-2.0
#
# The library and the command.

BUILD_PACKAGES := gcc libc6-dev libelf-dev libiberty-dev libinih-dev libjansson-dev \
	libopencsd-dev libtraceevent-dev libzstd-dev

ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(LIB) -I$(LIB)/include $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR) $(ALL_CPPFLAGS) $(CFLAGS)
LIB_LIBS := -lopencsd_c_api -lelf -lzstd -linih -ltraceevent
COMMAND_LIBS := $(LIB_LIBS) -liberty -ljansson

objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)))
LIB_OBJECTS := $(call objects,$(LIB)/*/*.c)
COMMAND_OBJECTS := $(call objects,$(COMMAND)/*.c $(COMMAND)/*/*.c)

define link
$(call say,LINK)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(1)
endef

define archive
$(call say,AR)
$(Q)rm -f $@ && $(AR) rcs $@ $^
endef

all: $(O)/lib/libetmflow.a $(if $(COMMAND_OBJECTS),$(O)/bin/etmflow)

$(O)/obj/%.o: %.c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/lib/libetmflow.a: $(LIB_OBJECTS)
	$(archive)

$(O)/bin/etmflow: $(COMMAND_OBJECTS) $(O)/lib/libetmflow.a
	$(call link,$(COMMAND_LIBS))

# A link to the parts of Linux in the build cache. It follows Debian's updates.
$(O)/linux: FORCE
	$(Q)mkdir -p $(@D) && source=$$(scripts/linux-source) && \
		{ [ "$$(readlink $@)" = "$$source" ] || ln -sfn "$$source" $@; }
