DAEMON := $(BUILD)/obj/daemon.a
DAEMON_LIBS = $(call libs,libuv libmicrohttpd gnutls sqlite3 libsystemd zlib)

$(DAEMON): $(call objects,daemon/configure.c $(call sources,daemon/net daemon/service daemon/store))

$(BUILD)/narxd: $(call objects,daemon/main.c daemon/reload.c) $(DAEMON) $(CORE) $(PROTO)
	$(call say,LINK)
	@$(LINK) $^ $(DAEMON_LIBS) $(CORE_LIBS) $(PROTO_LIBS) -o $@

all: $(BUILD)/narxd
