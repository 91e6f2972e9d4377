// Shared libraries that are loaded on first use. libmatio alone brings HDF5, curl, OpenSSL and
// Kerberos, which a program that reads no MAT-file should neither wait for nor hold.
#pragma once

#include <dlfcn.h>

#include "proto/base/error.h"

// NULL on failure. The library stays loaded.
static inline void *library_load(const char *soname, struct error *error)
{
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        error_record(error, ERROR_IO, NULL, "this format needs a library: %s", dlerror());
    return library;
}

// One of the library's functions, with the type that its header declares.
#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))
