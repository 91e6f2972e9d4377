.PHONY: bench-daemon

$(BUILD)/bench-daemon: $(call objects,$(call sources,tests/bench/daemon) daemon/net/listener.c) \
		$(LIBNARX) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(DAEMON_LIBS) $(CORE_LIBS) $(PROTO_LIBS) -o $@

BENCHMARKS += bench-daemon
bench-daemon: $(BUILD)/bench-daemon $(BUILD)/narxd
	@$(BUILD)/bench-daemon $(BUILD)/narxd $(PART)
