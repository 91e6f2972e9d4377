# RECORDS names the folder with iris.csv.
.PHONY: study-methods
study-methods: packages-test
	@$(MAKE) all
	@PYTHONPATH=clients/python $(PYTHON) -B docs/studies/methods.py --build $(BUILD) \
		$(if $(RECORDS),--records "$(RECORDS)")
