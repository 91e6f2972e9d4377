PROTO := $(BUILD)/obj/proto.a
PROTO_LIBS = $(call libs,$(MSGPACK) yaml-0.1 zlib) -l:libstdc++.so.6 -lm

$(PROTO): $(call objects,$(call sources,proto))
all: $(PROTO)
