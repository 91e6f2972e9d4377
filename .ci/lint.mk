# `make lint` runs every static check. C files that passed are checked again only once they change.
project_files = $(wildcard $(shell git ls-files -co --exclude-standard $(1)))
LINTERS := $(addprefix lint-,format c structure python shell $(if $(wildcard clients/web/*.mk),web))
.PHONY: lint format $(LINTERS)

lint: packages-lint
	@$(MAKE) -k $(LINTERS)

# Versions of clang-format disagree on a few lines, so only Debian 12's can fail the check.
FORMAT_STRICTLY = $(if $(findstring version 14.,$(shell clang-format --version)),--Werror)
lint-format:
	@clang-format --dry-run $(FORMAT_STRICTLY) --ferror-limit=1 $(call project_files,'*.[ch]' '*.cc') || \
		{ echo "Run 'make format'."; exit 1; }

format:
	@clang-format -i $(call project_files,'*.[ch]' '*.cc')

TIDY_STAMPS := $(patsubst %.c,$(BUILD)/obj/tidy/%.ok,$(call sources,proto daemon clients tests))
CXX_STAMP := $(BUILD)/obj/tidy/$(CXX_SOURCE).ok
lint-c: $(TIDY_STAMPS) $(CXX_STAMP)

# The build has compiled these already, and knows their headers.
BUILT_SOURCES := $(filter-out $(KERNEL_SOURCE),$(call sources,proto daemon clients))
$(BUILT_SOURCES:%.c=$(BUILD)/obj/tidy/%.ok): $(BUILD)/obj/tidy/%.ok: $(BUILD)/obj/%.o

$(BUILD)/obj/tidy/$(KERNEL_SOURCE:.c=.ok): TARGET_FLAGS := -DKERNEL_SET=baseline

# The analyser's budget for one function is far under its default of 225000, to keep the run short.
ANALYZER_NODES ?= 6000
define tidy
@echo "TIDY  $<"
@mkdir -p $(@D)
@$(if $(filter %.o,$^),,$(COMPILE) -Werror -fsyntax-only -MT $@ -MF $(@:.ok=.d) $<)
@clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) $(TARGET_FLAGS) -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
@touch $@
endef

$(TIDY_STAMPS): $(BUILD)/obj/tidy/%.ok: %.c .clang-tidy | all
	$(tidy)

$(CXX_STAMP): private DIALECT := $(CXX_DIALECT)
$(CXX_STAMP): $(CXX_SOURCE) $(CXX_OBJECT) .clang-tidy
	$(tidy)

lint-structure: all
	@.ci/check-structure $(BUILD)

PYTHON_SOURCES = $(call project_files,'*.py' ':!tests')
lint-python:
	@$(PYTHON) -m flake8 $(call project_files,'*.py') /dev/null
	@$(if $(PYTHON_SOURCES),$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES))

lint-shell:
	@shellcheck $(sort $(call project_files,'*.sh' '*.bash') \
		$(shell git grep --untracked -lE '^.!/bin/(ba)?sh' ':!*.md' ':!*.py'))
