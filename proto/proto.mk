PROTO := $(BUILD)/obj/proto.a
PROTO_LIBS = $(call libs,$(MSGPACK) yaml-0.1 jansson) -lm

$(PROTO): $(call objects,$(call sources,proto))
all: $(PROTO)
