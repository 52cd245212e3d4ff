# SPDX-License-Identifier: GPL-2.0
#
# The test suites, and the tools that make their input.

.PHONY: check tests test-tools run-tests

CHECK_PACKAGES = $(BUILD_PACKAGES) linux-source-6.12 xz-utils

TEST_CPPFLAGS = -I$(TESTING) -isystem $(O)/linux/tools/testing/selftests
TEST_LIBRARIES := $(O)/lib/libtracegen.a $(O)/lib/libetmflow.a
TEST_OBJECTS := $(call objects,$(SELFTESTS)/lib/*.c)
TEST_HELPERS := $(filter-out %_test.o,$(TEST_OBJECTS))
TEST_TOOLS := $(if $(wildcard $(TESTING)/mktrace/*.c),$(O)/tools/mktrace) \
	$(patsubst $(SELFTESTS)/%.c,$(O)/%,$(wildcard $(SELFTESTS)/tools/*.c))

# A suite is named by its folder and its file, less "_test". SUITES picks by the name's beginning.
ALL_SUITES := $(patsubst $(SELFTESTS)/%.c,$(O)/tests/%,$(wildcard $(SELFTESTS)/lib/*_test.c)) \
	$(wildcard $(SELFTESTS)/*/*_test.sh)
SUITES ?= perf/ command/ lib/
suites = $(foreach name,$(1),$(filter $(O)/tests/$(name)% $(SELFTESTS)/$(name)%,$(ALL_SUITES)))
CHOSEN_SUITES := $(call suites,$(SUITES))

export ETMF_BUILD := $(abspath $(O))
export ETMF_SHARED ?= $(abspath ../shared)

$(O)/obj/tools/testing/%.o: ALL_CPPFLAGS += $(TEST_CPPFLAGS)
$(TEST_OBJECTS): | $(O)/linux

$(O)/lib/libtracegen.a: $(call objects,$(TESTING)/encoder/*.c $(TESTING)/writer/*.c)
	$(archive)

$(O)/lib/libtesthelpers.a: $(TEST_HELPERS)
	$(archive)

$(O)/tests/%: $(O)/obj/$(SELFTESTS)/%.o $(O)/lib/libtesthelpers.a $(TEST_LIBRARIES)
	$(call link,$(COMMAND_LIBS))

$(O)/tools/mktrace: $(call objects,$(TESTING)/mktrace/*.c) $(TEST_LIBRARIES)
	$(call link,$(COMMAND_LIBS))

$(O)/tools/%: $(O)/obj/$(SELFTESTS)/tools/%.o $(TEST_LIBRARIES)
	$(call link,$(COMMAND_LIBS))

test-tools: $(TEST_TOOLS)

tests: $(filter $(O)/%,$(CHOSEN_SUITES)) $(if $(filter %.sh,$(CHOSEN_SUITES)),all test-tools) \
	$(if $(filter $(SELFTESTS)/perf/%,$(CHOSEN_SUITES)),perf-test-programs)

run-tests: tests
	$(Q)$(SELFTESTS)/run_tests.sh $(CHOSEN_SUITES)

check:
	$(call install_packages,$(CHECK_PACKAGES) $(PERF_PACKAGES))
	$(Q)$(MAKE) $(JOBS) run-tests
