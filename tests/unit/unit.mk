# A folder adds its archives to TESTED, users before the ones they use, and its libraries to
# TESTED_LIBS.
UNIT := $(BUILD)/unit$(if $(UNCHECKED),-quick)
$(UNIT): $(call objects,$(call sources,tests/unit $(wildcard tests/scenario))) \
		$(TESTED) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(TESTED_LIBS) $(CORE_LIBS) $(PROTO_LIBS) $(call libs,check) -o $@

# SUITES picks some, and OTHER_SUITES leaves some out.
SUITES ?= $(CK_RUN_SUITE)
.PHONY: test-unit
test-unit: $(UNIT)
	@printf '%s\n' $(filter-out $(OTHER_SUITES),$(or $(SUITES),$(shell $< --list))) >$(BUILD)/suites
	xargs -a $(BUILD)/suites -P $$(nproc) -I{} env CK_RUN_SUITE={} $<
