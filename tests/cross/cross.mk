# The kernel tests for vector layouts that the CPU at hand may lack.
.PHONY: test-neon test-wide

CROSS_FLAGS := -Itests/cross
$(BUILD)/obj/tidy/tests/cross/%.ok: TARGET_FLAGS := $(CROSS_FLAGS)

$(BUILD)/kernel-tests: $(KERNEL_OBJECTS) $(call objects,tests/cross/runner.c \
		tests/unit/kernel_test.c daemon/core/kernel/select.c daemon/core/base/arena.c)
	$(call say,LINK)
	@$(LINK) -static $^ -lm -o $@

test-neon: packages-cross
	@$(MAKE) BUILD=$(BUILD)/neon CC=aarch64-linux-gnu-gcc CPPFLAGS=$(CROSS_FLAGS) $(BUILD)/neon/kernel-tests
	qemu-aarch64 $(BUILD)/neon/kernel-tests

# AVX-512's eight lanes, compiled for the instruction sets that this CPU has.
test-wide:
	@$(MAKE) BUILD=$(BUILD)/wide CPPFLAGS='$(CROSS_FLAGS) -DKERNEL_WIDTH=8 -Wno-psabi' $(BUILD)/wide/kernel-tests
	$(BUILD)/wide/kernel-tests
