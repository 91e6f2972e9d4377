# PYTEST_FLAGS picks among the system tests, as in PYTEST_FLAGS='-k store'.
.PHONY: test test-programs test-system

test: packages-test
	@$(MAKE) test-programs
	@$(MAKE) test-unit
	@$(MAKE) test-system

# A folder adds the programs that its system tests run as prerequisites.
test-programs: all $(BUILD)/unit

test-system: test-programs
	NARX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -p no:cacheprovider tests/system $(PYTEST_FLAGS)
