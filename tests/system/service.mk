PRELOADS := $(BUILD)/faults.so $(BUILD)/cores.so
$(PRELOADS): $(BUILD)/%.so: tests/system/%.c
	$(call say,CC)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $< -o $@

test-programs: $(PRELOADS)

# The crash and fault tests at full length, which can take a quarter of an hour.
.PHONY: test-crashes
test-crashes:
	@NARX_KILLS=200 NARX_FAULT_STEP=1 $(MAKE) test-system PYTEST_FLAGS='-k "test_crashes or test_faults"'
