# Shared build rules. Each folder adds its own targets in a .mk file.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

VERSION := 0.1.0
BUILD ?= build
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

MSGPACK := $(shell pkg-config --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
libs = $(shell pkg-config --libs $(1))
sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers $(if $(WERROR),-Werror)
DIALECT := -std=gnu17 -Wstrict-prototypes -Wmissing-prototypes
SANITIZER_FLAGS := $(if $(SANITIZE),-DSANITIZED -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LANGUAGE = $(DIALECT) -D_GNU_SOURCE -DNARX_VERSION='"$(VERSION)"' -I. -I$(BUILD) $(INCLUDES) $(CPPFLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno \
	$(CFLAGS) $(SANITIZER_FLAGS) $(TARGET_FLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZER_FLAGS) $(LDFLAGS) -pthread -Wl,--as-needed
say = @printf '%-5s %s\n' $(1) $@

define compile
$(call say,CC)
@mkdir -p $(@D)
@$(COMPILE) -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c
	$(compile)

$(BUILD)/obj/%.a:
	@$(RM) $@
	@$(AR) rcs $@ $^

# In dependency order: a later file may use the variables of an earlier one.
include proto/proto.mk
include $(wildcard daemon/core/*.mk daemon/*.mk clients/c/*.mk)
include $(filter-out clients/c/%,$(wildcard clients/*/*.mk))
include $(wildcard systemd/*.mk docs/*.mk docs/*/*.mk tests/*/*.mk tests/*.mk .ci/*.mk)

.PHONY: all clean
all:

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
