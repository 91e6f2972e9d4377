// The certificate and key with which HTTPS is served.
#pragma once

#include <gnutls/x509.h>

#include "daemon/service/base/config.h"

// Zeroed, it stands for plain HTTP.
struct identity {
    gnutls_datum_t chain, key; // PEM, ending in a zero
    gnutls_x509_crt_t certificate;
};

// Reads web.cert_file and web.key_file, and checks that they belong together. After a failure
// there is nothing to free.
bool identity_load(struct identity *identity, const struct config *config, struct error *error);
void identity_free(struct identity *identity);

bool identity_equals(const struct identity *one, const struct identity *other);
bool identity_covers(const struct identity *identity, const char *host);
// The first host name in the certificate that has no wildcard. False if there is none.
bool identity_name(const struct identity *identity, char name[ADDRESS_TEXT_SIZE]);
