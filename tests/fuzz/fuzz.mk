# libFuzzer targets: one for each file in targets/, starting from the inputs in seeds/NAME.
#   make fuzz                          a short run of each, the same every time
#   make fuzz-table FUZZ_SECONDS=600   a long run of one, whose corpus is kept for the next
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_BUILD := $(BUILD)/asan
FUZZ_PROGRAMS := $(FUZZ_NAMES:%=$(BUILD)/fuzz-%)
.PHONY: fuzz fuzzers $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_PROGRAMS): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/targets/%.o \
		$(call objects,$(wildcard tests/fuzz/*.c)) $(DAEMON) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) -fsanitize=fuzzer -Wl,--wrap=getaddrinfo $(filter %.o,$^) $(filter %.a,$^) \
		$(DAEMON_LIBS) $(CORE_LIBS) $(PROTO_LIBS) -o $@

$(BUILD)/fuzz-binary: $(call objects,$(call sources,clients/cli/input/formats) \
	clients/cli/base/interrupt.c clients/cli/base/scratch.c)
$(BUILD)/fuzz-binary: PROTO_LIBS += $(call libs,expat)

# Every short lower-case string in the source, which takes in each key and choice.
$(BUILD)/fuzz.dict: $(call sources,proto daemon)
	@mkdir -p $(@D)
	@grep -ohE '"[a-z][a-z0-9_/-]{1,19}"' $^ | sort -u >$@

fuzzers: packages-fuzz
	@$(MAKE) $(ASAN_BUILD) $(FUZZ_NAMES:%=$(FUZZ_BUILD)/fuzz-%) $(FUZZ_BUILD)/fuzz.dict

fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers
	@tests/fuzz/run $(FUZZ_BUILD) $* $(FUZZ_SECONDS)
