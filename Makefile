# SPDX-License-Identifier: GPL-2.0
O ?= build
CFLAGS ?= -O2 -g
LIB := tools/lib/etmflow
COMMAND := tools/tracing/etmflow

ALL_CFLAGS = -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-I$(LIB) -I$(LIB)/include $(CFLAGS)
LIB_LIBS := -lopencsd_c_api -lelf -lzstd -linih -ltraceevent
LIB_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(LIB)/*/*.c))
COMMAND_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(COMMAND)/*.c))

all: $(O)/lib/libetmflow.a $(if $(COMMAND_OBJECTS),$(O)/bin/etmflow)

$(O)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/lib/libetmflow.a: $(LIB_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(O)/bin/etmflow: $(COMMAND_OBJECTS) $(O)/lib/libetmflow.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LIBS) -liberty -ljansson

-include $(LIB_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
