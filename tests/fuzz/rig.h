// A running service for one fuzz input.
#pragma once

#include "daemon/service/service.h"

// Loads a configuration file from its bytes, or returns NULL. Host names are never looked up.
struct config *rig_configure(const void *text, size_t size, struct error *error);

// With small limits. Its store, if any, is in a temporary folder.
struct service *rig_open(bool stored);
void rig_close(struct service *service);
