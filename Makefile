# SPDX-License-Identifier: GPL-2.0
#
# "make help" lists the targets.

O ?= build
CFLAGS ?= -O2 -g
WERROR ?= -Werror

LIB := tools/lib/etmflow
COMMAND := tools/tracing/etmflow
SELFTESTS := tools/testing/selftests/etmflow
TESTING := tools/testing/coresight

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE
all:

ifeq ($(V),1)
Q :=
say = @mkdir -p $(@D)
else
Q := @
say = @mkdir -p $(@D) && printf '  %-7s %s\n' $(1) $@
endif

# Targets that install packages go on in a second make, which sees what was installed.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
install_packages = $(Q)scripts/packages install $(1)

include scripts/build.mk
include $(SELFTESTS)/Makefile.mk
-include tools/perf/Makefile.mk

clean:
	rm -rf $(O)

-include $(shell find $(O)/obj -name '*.d' 2> /dev/null)
