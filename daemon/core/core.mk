CORE := $(BUILD)/obj/core.a
CORE_LIBS =

$(CORE): $(call objects,$(call sources,daemon/core))
