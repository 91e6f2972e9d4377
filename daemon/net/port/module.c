// The `ports` of the configuration.
#include <stdlib.h>
#include <string.h>

#include "daemon/net/base/config_list.h"
#include "daemon/net/base/module.h"
#include "daemon/net/port/port.h"
#include "daemon/net/port/writes.h"

// One for HTTP has no port: that opens with the first write, and takes its settings then.
struct entry {
    struct port *port;
    char session[WIRE_NAME_SIZE];
};

static void close_entry(void *member)
{
    struct entry *entry = member;
    if (entry->port)
        port_close(entry->port);
    else
        writes_close(entry->session);
    free(entry);
}

static void *open_entry(struct service *service, const msgpack_object *map, struct error *error)
{
    struct port_settings settings;
    struct entry *entry =
        port_settings_read(&settings, map, error) ? calloc(1, sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    if (port_is_http(map)) {
        writes_close(memcpy(entry->session, settings.session, sizeof entry->session));
        return entry;
    }
    entry->port = port_new(
        service, settings.listen.type == SOCK_STREAM ? &tcp_transport : &udp_transport, error);
    if (entry->port)
        entry->port->settings = settings;
    if (entry->port && port_start(entry->port, error))
        return entry;
    close_entry(entry);
    return NULL;
}

static const struct config_list_kind ports = {"ports", open_entry, close_entry};

static bool check(const struct config *config, struct error *error)
{
    return config_list_check(&ports, config->ports, error) && ports_check(config, error);
}

static bool update(struct service *service, void **state, struct error *error)
{
    return config_list_update(&ports, service, service_config(service)->ports, state, error);
}

const struct module port_module = {check, update, update, config_list_close};
