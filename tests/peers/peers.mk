# Opens the exports in other tools. PEER_PYTHON names a Python with FMPy, python-control, pytest and
# msgpack, since Debian lacks the first two.
.PHONY: test-peers
test-peers: all
	@.ci/debian-packages install peers
	NARX_BUILD=$(abspath $(BUILD)) $(or $(PEER_PYTHON),$(PYTHON)) -B -m pytest -q \
		-o pythonpath='system ../clients/python' -p conftest --ignore $(TOOL_TESTS) tests/peers $(PYTEST_FLAGS)

# Runs the recipes against the real tools.
TOOL_TESTS := tests/peers/test_tools.py
.PHONY: test-recipes
test-recipes: all
	@.ci/debian-packages install test recipes
	@$(MAKE) $(BUILD)/node-red/node_modules
	NARX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) -B -m pytest -q \
		$(TOOL_TESTS) $(PYTEST_FLAGS)

$(BUILD)/node-red/node_modules:
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-update-notifier \
		node-red@4.1.18 node-red-contrib-influxdb@0.7.0
