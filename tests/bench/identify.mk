.PHONY: bench-identify

BENCHMARKS += bench-identify
bench-identify: $(BUILD)/narxctl $(BUILD)/narxd $(BUILD)/bench-step
	@$(PYTHON) tests/bench/identify.py $(BUILD)
