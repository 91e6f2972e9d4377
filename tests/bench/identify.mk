.PHONY: bench-identify

BENCHMARKS += bench-identify
bench-identify: $(BUILD)/narxctl $(BUILD)/narxd $(BUILD)/bench-step
	@PYTHONPATH=tests/system $(PYTHON) -B tests/bench/identify.py $(BUILD)
