CORE_ARCHIVE := $(BUILD)/obj/core$(if $(UNCHECKED),-quick).a
CORE := $(call objects,daemon/blas.c) $(CORE_ARCHIVE)

# Debian's serial OpenBLAS has no locks, so fits that ran together would corrupt each other. The
# pthread build is taken, also at run time, whichever of the two the system prefers.
MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
OPENBLAS := $(or $(wildcard /usr/lib/$(MULTIARCH)/openblas-pthread/pkgconfig/openblas.pc),openblas)
CORE_LIBS = $(call libs,$(OPENBLAS)) -Wl,-rpath,$(shell pkg-config --variable=libdir $(OPENBLAS))
INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(OPENBLAS)))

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

CORE_OBJECTS := $(KERNEL_OBJECTS) $(call objects,$(filter-out $(KERNEL_SOURCE),$(call sources,daemon/core)))

# A build with a sanitizer can take the objects that match UNCHECKED from the build in PLAIN.
$(CORE_ARCHIVE): $(filter-out $(UNCHECKED),$(CORE_OBJECTS)) \
	$(patsubst $(BUILD)/%,$(PLAIN)/%,$(filter $(UNCHECKED),$(CORE_OBJECTS)))
