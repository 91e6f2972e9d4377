# Reads files that other programs wrote. The tests of MDF and Parquet are skipped unless PEER_PYTHON
# has asammdf and pyarrow, which Debian lacks.
.PHONY: test-records
test-records: all
	@.ci/debian-packages install peers
	NARX_BUILD=$(abspath $(BUILD)) $(or $(PEER_PYTHON),$(PYTHON)) -B -m pytest -q \
		-o pythonpath='system ../clients/python' tests/peers/test_records.py $(PYTEST_FLAGS)
