.PHONY: bench-daemon

$(BUILD)/bench-daemon: $(call objects,$(call sources,tests/bench/daemon) daemon/net/base/listener.c \
		tests/scenario/rig.c tests/scenario/process.c) \
		$(LIBNARX) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(DAEMON_LIBS) $(CORE_LIBS) $(PROTO_LIBS) -o $@

# PARTS=recovery times 10,000 sessions, which takes about a minute and 2 GB each of memory and disk.
PARTS ?= messages throughput store
BENCHMARKS += bench-daemon
bench-daemon: $(BUILD)/bench-daemon $(BUILD)/narxd
	@$(BUILD)/bench-daemon $(BUILD)/narxd $(PARTS)

.PHONY: bench-history
BENCHMARKS += bench-history
bench-history: $(BUILD)/narxd
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) -B tests/bench/history.py
