# PART picks one of overhead, latency and sessions.
.PHONY: bench-cluster
bench-cluster: packages-test
	@$(MAKE) all
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/cluster.py $(PART)
