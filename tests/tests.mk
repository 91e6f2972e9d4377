# PYTEST_FLAGS picks among the system tests, as in PYTEST_FLAGS='-k store'.
.PHONY: test test-programs test-system

test: packages-test
	@$(MAKE) test-programs
	@$(MAKE) test-unit
	@$(MAKE) test-system

# A folder adds the programs that its system tests run as prerequisites.
test-programs: all $(BUILD)/unit

test-system: test-programs
	NARX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/system $(PYTEST_FLAGS)

# The same tests with a sanitizer. TSan runs only the system tests, since only narxd has threads.
.PHONY: test-asan test-tsan
SANITIZED = CFLAGS='-O1 -g1' PYTEST_FLAGS="-m 'not unsanitized' $(PYTEST_FLAGS)"

test-asan: packages-test
	@$(MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined $(SANITIZED) test-unit
	@$(MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined $(SANITIZED) test-system

test-tsan: packages-test
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread $(SANITIZED) test-system
