# Opens the exports in other tools. PEER_PYTHON names a Python with FMPy, python-control, pytest and
# msgpack, since Debian lacks the first two.
.PHONY: test-peers
test-peers: all
	@.ci/debian-packages install peers
	NARX_BUILD=$(abspath $(BUILD)) $(or $(PEER_PYTHON),$(PYTHON)) -B -m pytest -q \
		-o pythonpath='system ../clients/python' -p conftest tests/peers $(PYTEST_FLAGS)
