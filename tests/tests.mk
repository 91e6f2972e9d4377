# PYTEST_FLAGS picks among the system tests, as in PYTEST_FLAGS='-k store'.
SYSTEM_TESTS ?= tests/system
# The tests often wait, so two more jobs than there are cores keep them busy.
PYTEST_JOBS ?= $(shell echo $$(($$(nproc) + 2)))
.PHONY: test test-programs test-system

test: packages-test
	@$(MAKE) test-programs $(UNIT)
	@$(MAKE) test-unit
	@$(MAKE) test-system

# A folder adds the programs that its system tests run as prerequisites.
test-programs: all

# With PROGRAMS, only those are built.
test-system: $(or $(PROGRAMS),test-programs)
	NARX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -n $(PYTEST_JOBS) --dist loadfile \
		$(SYSTEM_TESTS) $(PYTEST_FLAGS)

# The same tests with a sanitizer. TSan runs those that use narxd's workers or its store's thread.
THREADED_TESTS := $(wildcard $(foreach topic,crashes feeds protocol readers refit trouble, \
	tests/system/test_$(topic).py))
.PHONY: test-asan test-tsan
SANITIZED = PYTEST_FLAGS="-m 'not unsanitized' $(PYTEST_FLAGS)"

# The fuzzers share this build, whose coverage counters cost the tests little.
ASAN := fuzzer-no-link,address,undefined
ASAN_BUILD = BUILD=$(BUILD)/asan CC=clang SANITIZE=$(ASAN) \
	CFLAGS='-O1 -gline-tables-only -fsanitize-coverage-ignorelist=tests/fuzz/unguided.txt'

# Checks on the arithmetic of each sample slow it fourfold. So the fuzzers, the unit suites and one
# scenario suite have them, and the rest take that arithmetic from the plain build.
CHECKED_SUITES := $(basename $(notdir $(wildcard tests/unit/*_test.c))) determinism_test
ARITHMETIC := kernel/% daemon/core/learn/% $(addprefix daemon/core/,$(addsuffix .o,base/regression \
	optimize/objective structure/linear_start model/mlp model/observer model/predictor model/scaling \
	model/sensitivity model/state select/candidate validate/correlation))
quick = PLAIN=$(BUILD) UNCHECKED='$(addprefix $(BUILD)/$(1)/obj/,$(2))'

# LEFT_OUT names suites to skip.
test-asan: export ASAN_OPTIONS ?= quarantine_size_mb=16:malloc_context_size=8
test-asan: packages-test packages-fuzz
	@$(MAKE) $(CORE_ARCHIVE)
	@$(MAKE) $(ASAN_BUILD) SUITES='$(CHECKED_SUITES:_test=)' test-unit
	@$(MAKE) $(ASAN_BUILD) $(call quick,asan,$(ARITHMETIC)) OTHER_SUITES='$(CHECKED_SUITES:_test=) $(LEFT_OUT)' test-unit
	@$(MAKE) $(ASAN_BUILD) $(call quick,asan,$(ARITHMETIC)) $(SANITIZED) test-system

# A race on the arithmetic shows in its session as well.
test-tsan: packages-test
	@$(MAKE) $(CORE_ARCHIVE) $(BUILD)/narxctl
	@mkdir -p $(BUILD)/tsan && ln -sf ../narxctl $(BUILD)/tsan/narxctl
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g1' SYSTEM_TESTS='$(THREADED_TESTS)' \
		$(call quick,tsan,kernel/% $(foreach part,export fit learn model monitor optimize response select structure validate,daemon/core/$(part)/%)) \
		PROGRAMS=$(BUILD)/tsan/narxd $(SANITIZED) test-system

# Checks on the kernels' local vectors would keep those out of registers. Their arrays are still checked.
ifeq ($(SANITIZE),$(ASAN))
$(KERNEL_OBJECTS): TARGET_FLAGS += -O2 -fno-sanitize=undefined -mllvm -asan-stack=0
endif
