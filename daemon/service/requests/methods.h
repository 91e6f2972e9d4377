// The methods that each file of this folder serves. dispatch.c lists them.
#pragma once

#include "daemon/service/state/request.h"

extern const struct method push_methods[], session_methods[], status_methods[], feed_methods[],
    access_methods[], checkpoint_methods[], export_methods[], page_methods[], backup_methods[],
    fit_methods[], free_run_methods[];
