.PHONY: bench-http
BENCHMARKS += bench-http

bench-http: all
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/over_http.py

.PHONY: bench-dashboard test-firefox
BENCHMARKS += bench-dashboard

bench-dashboard: all packages-test
	@NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/dashboard.py

# The browser tests again, which CI runs in Chromium alone.
test-firefox:
	@.ci/debian-packages install build test firefox
	@NARX_BROWSER=firefox $(MAKE) test-system PYTEST_JOBS=0 \
		SYSTEM_TESTS='tests/system/test_dashboard.py tests/system/test_report_page.py'
