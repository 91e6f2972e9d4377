# PYTEST_FLAGS picks among the system tests, as in PYTEST_FLAGS='-k store'.
SYSTEM_TESTS ?= tests/system
# The tests often wait, so two more jobs than there are cores keep them busy.
PYTEST_JOBS ?= $(shell echo $$(($$(nproc) + 2)))
.PHONY: test test-programs test-system

test: packages-test
	@$(MAKE) test-programs
	@$(MAKE) test-unit
	@$(MAKE) test-system

# A folder adds the programs that its system tests run as prerequisites.
test-programs: all $(BUILD)/unit

test-system: test-programs
	NARX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -n $(PYTEST_JOBS) --dist loadfile \
		$(SYSTEM_TESTS) $(PYTEST_FLAGS)

# The same tests with a sanitizer. TSan runs those that use narxd's workers or its store's thread.
THREADED_TESTS := $(wildcard $(foreach topic,crashes feeds protocol readers refit results store trouble, \
	tests/system/test_$(topic).py))
.PHONY: test-asan test-tsan
ASAN := address,undefined
SANITIZED = CFLAGS='-O2 -g1' PYTEST_FLAGS="-m 'not unsanitized' $(PYTEST_FLAGS)"

test-asan: packages-test
	@$(MAKE) BUILD=$(BUILD)/asan SANITIZE=$(ASAN) $(SANITIZED) test-unit
	@$(MAKE) BUILD=$(BUILD)/asan SANITIZE=$(ASAN) $(SANITIZED) test-system

test-tsan: packages-test
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread $(SANITIZED) SYSTEM_TESTS='$(THREADED_TESTS)' test-system

# Tracing the inner arithmetic would slow it tenfold. A race on it shows in its session as well.
ifeq ($(SANITIZE),thread)
$(KERNEL_OBJECTS) $(call objects,$(call sources,$(addprefix daemon/core/,fit learn model select validate))): \
	TARGET_FLAGS += -fno-sanitize=thread
endif

# Checks on the kernels' local vectors would keep those out of registers. Their arrays are still checked.
ifeq ($(SANITIZE),$(ASAN))
$(KERNEL_OBJECTS): TARGET_FLAGS += -fno-sanitize=undefined --param asan-stack=0
$(call objects,$(call sources,daemon/core)): TARGET_FLAGS += -fno-sanitize-address-use-after-scope
endif
