PROTO := $(BUILD)/obj/proto.a
PROTO_LIBS = $(call libs,$(MSGPACK) yaml-0.1 zlib) -lstdc++ -lm

# $(CC) compiles the one C++ file too, so that it gets the same target and sanitizers as the rest.
CXX_SOURCE := proto/base/number.cc
CXX_OBJECT := $(BUILD)/obj/$(CXX_SOURCE).o
CXX_DIALECT := -std=gnu++17 -fno-exceptions -fno-rtti
$(CXX_OBJECT): DIALECT := $(CXX_DIALECT)
$(CXX_OBJECT): $(CXX_SOURCE)
	$(compile)

$(PROTO): $(call objects,$(call sources,proto)) $(CXX_OBJECT)
all: $(PROTO)
