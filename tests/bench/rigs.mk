.PHONY: bench-rigs

$(BUILD)/bench-batches: $(call objects,tests/bench/batches.c) $(LIBNARX) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(PROTO_LIBS) -o $@

# PART picks one of python, ports, udp, forward and mqtt.
BENCHMARKS += bench-rigs
bench-rigs: $(addprefix $(BUILD)/,bench-batches narxd narxd-mqtt)
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/interfaces.py $(PART)
