# Kills and pauses of members and servers while rigs stream. Each takes about ten seconds.
FAULTS ?= 120
.PHONY: test-cluster-faults demo-cluster
test-cluster-faults: packages-test
	@NARX_FAULTS=$(FAULTS) $(MAKE) test-system PYTEST_JOBS=0 \
		SYSTEM_TESTS=tests/system/test_cluster_faults.py PYTEST_FLAGS=-s

demo-cluster: packages-test
	@$(MAKE) all
	@NARX_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/system/failover.py
