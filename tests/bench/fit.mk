.PHONY: bench-fit
BENCHMARKS += bench-fit
bench-fit: $(BUILD)/narxd
	@PYTHONPATH=clients/python $(PYTHON) -B tests/bench/fit.py $(BUILD)/narxd

# RECORDS names the folder with the public benchmark records.
.PHONY: freerun
freerun: all
	@$(PYTHON) -B tests/bench/freerun.py $(BUILD)/narxctl "$(RECORDS)"
