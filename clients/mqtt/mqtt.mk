$(BUILD)/narxd-mqtt: $(call objects,$(call sources,clients/mqtt)) $(BRIDGE_OBJECTS) $(LIBNARX) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(call libs,libmosquitto sqlite3) $(PROTO_LIBS) -o $@

all: $(BUILD)/narxd-mqtt
