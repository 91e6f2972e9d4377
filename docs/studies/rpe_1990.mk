# RECORDS names the folder with lynx.csv and h2-diesel-507.csv.
.PHONY: study-1990
study-1990: packages-test
	@$(MAKE) all
	@PYTHONPATH=clients/python $(PYTHON) -B docs/studies/rpe_1990.py --build $(BUILD) \
		--out $(BUILD)/study-1990 $(if $(RECORDS),--records "$(RECORDS)")
