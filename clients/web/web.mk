# The dashboard and the report are each one script: their modules, users after the ones they use,
# joined without their import and export words. narxd and narxctl embed the results.
WEB_VIEWS := dom words plot trace signals correlations trust view frame

$(BUILD)/web/dashboard.js: $(patsubst %,clients/web/%.js,$(WEB_VIEWS) api actions overview live app)
$(BUILD)/web/report.js: $(patsubst %,clients/web/%.js,$(WEB_VIEWS) report)
$(BUILD)/web/style.css: clients/web/page.css clients/web/session.css

$(addprefix $(BUILD)/web/,dashboard.js report.js style.css):
	$(call say,JOIN)
	@mkdir -p $(@D)
	@sed -e '/^import .*;$$/d' -e 's/^export //' $^ > $@

$(call objects,daemon/net/http/route.c): $(BUILD)/web/dashboard.js $(BUILD)/web/style.css \
	clients/web/index.html clients/web/icon.svg
$(call objects,clients/cli/report.c): $(BUILD)/web/report.js $(BUILD)/web/style.css

.PHONY: lint-web
lint-web: clients/web/node_modules/.package-lock.json
	@npm --prefix clients/web run --silent lint

clients/web/node_modules/.package-lock.json: clients/web/package-lock.json
	npm --prefix clients/web ci --ignore-scripts --no-audit --no-fund
