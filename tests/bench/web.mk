.PHONY: bench-http
BENCHMARKS += bench-http

bench-http: all
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/over_http.py
