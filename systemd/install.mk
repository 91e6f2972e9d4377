# `make install`, `make uninstall` and `make deb`. Nothing is written outside DESTDIR and PREFIX,
# unless SYSCONFDIR says so.
PREFIX ?= /usr/local
SYSCONFDIR ?= $(PREFIX)/etc
.PHONY: install uninstall deb

install test-programs: all $(BUILD)/narxctl.1 $(BUILD)/narxctl.bash

install uninstall:
	@BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' \
		VERSION=$(VERSION) SONAME=$(LIBNARX_SONAME) systemd/installer $@

deb: packages-deb
	@$(RM) -r $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(BUILD)/deb/debian/narxd PREFIX=/usr SYSCONFDIR=/etc >/dev/null
	@install -D -m 644 -t $(BUILD)/deb/debian/narxd/usr/lib/python3/dist-packages/narxd \
		clients/python/narxd/*.py clients/python/narxd/py.typed
	@systemd/debian/pack $(BUILD)/deb $(VERSION) $(BUILD) $(CONTAINER_LIBRARIES)
