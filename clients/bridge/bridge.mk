BRIDGE_OBJECTS := $(call objects,$(call sources,clients/bridge))
