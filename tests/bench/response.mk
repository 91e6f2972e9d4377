.PHONY: responses halves

$(BUILD)/responses: $(call objects,tests/bench/response.c tests/scenario/rig.c tests/scenario/process.c) \
		$(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(CORE_LIBS) $(PROTO_LIBS) -o $@

responses: $(BUILD)/responses
	@$<

halves: $(BUILD)/narxd
	@$(WITH_PACKAGE) tests/bench/$@.py $< "$(RECORDS)"
