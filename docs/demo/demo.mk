# DEMO_SECONDS sets how long it runs.
.PHONY: demo
demo: packages-build
	@$(MAKE) all
	@docs/demo/demo.sh $(BUILD) $(DEMO_SECONDS)
