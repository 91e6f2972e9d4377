# Each benchmark adds its target to BENCHMARKS. They run one at a time, to have the machine.
.PHONY: bench bench-step soak alarms plants

bench: packages-bench
	@$(MAKE) all
	@for benchmark in $(BENCHMARKS); do $(MAKE) -s $$benchmark || exit 1; echo; done

STEP_SOURCES := $(addprefix tests/bench/,step.c step_peers.c) $(addprefix tests/scenario/,rig.c process.c)
$(BUILD)/bench-step: $(call objects,$(STEP_SOURCES)) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(CORE_LIBS) $(PROTO_LIBS) -lfann -o $@

# The peers get the compiler's best for this CPU.
$(BUILD)/obj/tests/bench/step_peers.o: TARGET_FLAGS := -O3 -march=native -ffp-contract=fast

BENCHMARKS := bench-step $(BENCHMARKS)
bench-step: $(BUILD)/bench-step
	@$(BUILD)/bench-step

$(addprefix $(BUILD)/,soak alarms plants): $(BUILD)/%: \
		$(call objects,tests/bench/%.c tests/scenario/rig.c tests/scenario/process.c tests/scenario/faults.c) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(CORE_LIBS) $(PROTO_LIBS) -o $@

soak alarms plants: %: $(BUILD)/%
	@$<

WITH_PACKAGE = PYTHONPATH=clients/python $(PYTHON) -B
.PHONY: accuracy forecasts bench-queries bench-vowpal

# RECORDS names the folder with the public records.
forecasts: packages-bench
accuracy forecasts: $(BUILD)/narxd
	@$(WITH_PACKAGE) tests/bench/$@.py $< "$(RECORDS)"

BENCHMARKS += bench-queries
bench-queries: $(BUILD)/narxd
	@$(WITH_PACKAGE) tests/bench/queries.py $<

# VOWPAL names a Python that can import vowpalwabbit, which Debian does not have.
BENCHMARKS += $(if $(VOWPAL),bench-vowpal)
bench-vowpal: $(BUILD)/narxd
	@unshare --net --map-root-user sh -c 'ip link set lo up && $(WITH_PACKAGE) tests/bench/vowpal.py $< $(VOWPAL)'
