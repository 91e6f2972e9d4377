# narxd embeds the dashboard, and both narxd and narxctl embed an empty report.
DYGRAPHS ?= /usr/share/javascript/dygraphs
WEB_SOURCES := $(wildcard clients/web/*.js $(foreach folder,data live plot report style views, \
	clients/web/$(folder)/*))

$(BUILD)/web/dashboard.js: ENTRY := live/app.js
$(BUILD)/web/report.js: ENTRY := report/main.js
$(BUILD)/web/style.css: ENTRY := style/all.css

$(addprefix $(BUILD)/web/,dashboard.js report.js style.css): $(WEB_SOURCES) | packages-web
	$(call say,WEB)
	@NODE_PATH=$(dir $(DYGRAPHS)) esbuild clients/web/$(ENTRY) --bundle --minify --format=esm \
		--legal-comments=eof --log-level=warning --outfile=$@

$(BUILD)/web/report.html: clients/web/report/shell.sh $(BUILD)/web/style.css $(BUILD)/web/report.js
	$(call say,WEB)
	@$^ > $@

$(call objects,daemon/net/http/route.c): $(addprefix $(BUILD)/web/,dashboard.js style.css report.html) \
	clients/web/index.html clients/web/icon.svg
$(call objects,clients/cli/export/report.c): $(BUILD)/web/report.html

.PHONY: lint-web packages-web
packages-web: $(if $(OWN_LIBRARIES),,packages-present)

lint-web: clients/web/node_modules/.package-lock.json
	@npm --prefix clients/web run --silent lint

clients/web/node_modules/.package-lock.json: clients/web/package-lock.json
	npm --prefix clients/web ci --ignore-scripts --no-audit --no-fund
