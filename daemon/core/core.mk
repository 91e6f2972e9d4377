CORE := $(BUILD)/obj/core.a
CORE_LIBS = $(call libs,openblas)
INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags openblas))

# One source, compiled once for each instruction set.
KERNEL_SOURCE := daemon/core/kernel/vectorized.c
KERNEL_SETS := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),baseline avx2 avx512,neon)
KERNEL_FLAGS_avx2 := -mavx2 -mfma
KERNEL_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mfma
KERNEL_OBJECTS := $(KERNEL_SETS:%=$(BUILD)/obj/kernel/%.o)

$(KERNEL_OBJECTS): $(BUILD)/obj/kernel/%.o: $(KERNEL_SOURCE)
	$(call say,CC)
	@mkdir -p $(@D)
	@$(COMPILE) -ffp-contract=fast $(KERNEL_FLAGS_$*) -DKERNEL_SET=$* -c $< -o $@

$(CORE): $(KERNEL_OBJECTS) $(call objects,$(filter-out $(KERNEL_SOURCE),$(call sources,daemon/core)))
