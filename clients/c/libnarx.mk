# The project's own programs link $(LIBNARX); users link the shared library.
LIBNARX := $(BUILD)/obj/libnarx.a
LIBNARX_SONAME := libnarx.so.0
LIBNARX_OBJECTS := $(call objects,$(call sources,clients/c))

$(LIBNARX): $(LIBNARX_OBJECTS)

$(BUILD)/$(LIBNARX_SONAME): $(LIBNARX_OBJECTS) $(PROTO)
	$(call say,LINK)
	@$(LINK) -shared -Wl,-soname,$(LIBNARX_SONAME) $^ $(PROTO_LIBS) -o $@

$(BUILD)/libnarx.so: $(BUILD)/$(LIBNARX_SONAME)
	@ln -sf $(LIBNARX_SONAME) $@

all: $(BUILD)/libnarx.so
