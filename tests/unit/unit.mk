# A folder adds its archives to TESTED, users before the ones they use, and its libraries to
# TESTED_LIBS.
$(BUILD)/unit: $(call objects,$(call sources,tests/unit $(wildcard tests/scenario))) \
		$(TESTED) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(TESTED_LIBS) $(CORE_LIBS) $(PROTO_LIBS) $(call libs,check) -o $@

.PHONY: test-unit
test-unit: $(BUILD)/unit
	$(if $(CK_RUN_SUITE),echo $(CK_RUN_SUITE),$< --list) >$(BUILD)/suites
	xargs -a $(BUILD)/suites -P $$(nproc) -I{} env CK_RUN_SUITE={} $<
