.PHONY: bench-formats

BENCHMARKS += bench-formats
bench-formats: $(BUILD)/narxctl $(BUILD)/narxd
	@PYTHONPATH=tests/system $(PYTHON) -B tests/bench/formats.py $(BUILD)
