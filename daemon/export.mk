# These libraries are loaded on first use, by the names that a link would have recorded.
CONTAINER_LIBRARIES = $(foreach name,zip matio,$(shell $(CC) -print-file-name=lib$(name).so))
soname = $(shell objdump -p $(filter %/lib$(1).so,$(CONTAINER_LIBRARIES)) | awk '/SONAME/ { print $$2 }')
$(foreach folder,proto/container clients/cli/input/formats,$(BUILD)/obj/$(folder)/%.o \
	$(BUILD)/obj/tidy/$(folder)/%.ok): TARGET_FLAGS += \
	-DZIP_SONAME='"$(call soname,zip)"' -DMATIO_SONAME='"$(call soname,matio)"'

$(call objects,$(call sources,daemon/core/export)): $(wildcard daemon/core/export/templates/*)
