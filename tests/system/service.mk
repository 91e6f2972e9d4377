PRELOADS := $(BUILD)/faults.so $(BUILD)/cores.so
$(PRELOADS): $(BUILD)/%.so: tests/system/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $< -o $@

test-programs: $(PRELOADS)

# The crash and fault tests at full length, which can take a quarter of an hour.
.PHONY: test-crashes
test-crashes:
	@NARX_KILLS=$(or $(NARX_KILLS),200) NARX_FAULT_STEP=1 $(MAKE) test-system PYTEST_FLAGS='-k "test_crashes or test_faults"'

# Kills spread over narxd and the MQTT bridge, while a rig publishes.
KILLS ?= 1000
.PHONY: test-bridge-kills
test-bridge-kills:
	@NARX_KILLS=$(KILLS) $(MAKE) test-system PYTEST_JOBS=0 \
		SYSTEM_TESTS=tests/system/test_mqtt_losses.py PYTEST_FLAGS='-s -k kills'

# Flips one bit of a crashed store at a time, over every kind of page.
FLIPS ?= 1000
.PHONY: test-flips
test-flips:
	@NARX_FLIPS=$(FLIPS) $(MAKE) test-system SYSTEM_TESTS=tests/system/test_flips.py \
		PYTEST_JOBS=0 PYTEST_FLAGS='-s --tb=short'
