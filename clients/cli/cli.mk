$(BUILD)/narxctl: $(call objects,$(call sources,clients/cli)) $(LIBNARX) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(PROTO_LIBS) $(call libs,expat) -o $@

# Both come from the table of commands.
$(BUILD)/narxctl.1: $(BUILD)/narxctl
	@$< help --man > $@

$(BUILD)/narxctl.bash: $(BUILD)/narxctl
	@$< help --bash > $@

all: $(BUILD)/narxctl

$(BUILD)/obj/clients/cli/input/formats/matlab.o $(BUILD)/obj/tidy/clients/cli/input/formats/matlab.ok: \
	INCLUDES += $(shell pkg-config --cflags hdf5)
