$(BUILD)/narxd-nats: $(call objects,$(call sources,clients/nats)) $(BRIDGE_OBJECTS) $(LIBNARX) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(call libs,libnats) $(PROTO_LIBS) -o $@

all: $(BUILD)/narxd-nats
