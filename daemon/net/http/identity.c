#include "daemon/net/http/identity.h"

#include <errno.h>
#include <string.h>

static const msgpack_object *place_of(const struct config *config, const char *key)
{
    return config->file ? value_get(value_get(yaml_root(config->file), "web"), key) : NULL;
}

static bool read_file(const struct config *config, const char *key, const char *path,
                      gnutls_datum_t *text, struct error *error)
{
    if (!*path)
        return error_at(error, place_of(config, *config->web.key_file ? "key_file" : "cert_file"),
                        "web.%s is missing; HTTPS needs a certificate and its key", key);
    return gnutls_load_file(path, text) == GNUTLS_E_SUCCESS ||
           error_at(error, place_of(config, key), "web.%s: cannot read %s: %s", key, path,
                    strerror(errno));
}

// libmicrohttpd makes the same call, but gives no reason when it fails.
static int check_pair(const struct identity *identity)
{
    gnutls_certificate_credentials_t credentials;
    int status = gnutls_certificate_allocate_credentials(&credentials);
    if (status < 0)
        return status;
    status = gnutls_certificate_set_x509_key_mem(credentials, &identity->chain, &identity->key,
                                                 GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    return status;
}

static bool load(struct identity *identity, const struct config *config, struct error *error)
{
    const struct web_config *web = &config->web;
    if (!read_file(config, "cert_file", web->cert_file, &identity->chain, error) ||
        !read_file(config, "key_file", web->key_file, &identity->key, error))
        return false;
    if (gnutls_x509_crt_init(&identity->certificate) < 0)
        return error_no_memory(error);
    if (gnutls_x509_crt_import(identity->certificate, &identity->chain, GNUTLS_X509_FMT_PEM) < 0)
        return error_at(error, place_of(config, "cert_file"),
                        "web.cert_file: %s holds no certificate in PEM", web->cert_file);
    int status = check_pair(identity);
    return status >= 0 || error_at(error, place_of(config, "key_file"),
                                   "web.key_file: %s must hold the certificate's key, in PEM and "
                                   "with no password: %s",
                                   web->key_file, gnutls_strerror(status));
}

bool identity_load(struct identity *identity, const struct config *config, struct error *error)
{
    *identity = (struct identity){0};
    if ((!*config->web.cert_file && !*config->web.key_file) || load(identity, config, error))
        return true;
    identity_free(identity);
    return false;
}

void identity_free(struct identity *identity)
{
    if (identity->certificate)
        gnutls_x509_crt_deinit(identity->certificate);
    if (identity->key.data)
        explicit_bzero(identity->key.data, identity->key.size);
    gnutls_free(identity->key.data);
    gnutls_free(identity->chain.data);
}

static bool is_same(const gnutls_datum_t *one, const gnutls_datum_t *other)
{
    return one->size == other->size && (!one->size || !memcmp(one->data, other->data, one->size));
}

bool identity_equals(const struct identity *one, const struct identity *other)
{
    return is_same(&one->chain, &other->chain) && is_same(&one->key, &other->key);
}

bool identity_covers(const struct identity *identity, const char *host)
{
    return identity->certificate && gnutls_x509_crt_check_hostname(identity->certificate, host);
}

bool identity_name(const struct identity *identity, char name[ADDRESS_TEXT_SIZE])
{
    for (unsigned i = 0; identity->certificate; i++) {
        size_t size = ADDRESS_TEXT_SIZE - sizeof ":65535";
        int kind =
            gnutls_x509_crt_get_subject_alt_name(identity->certificate, i, name, &size, NULL);
        if (kind < 0)
            break;
        if (kind == GNUTLS_SAN_DNSNAME && *name != '*')
            return true;
    }
    return false;
}
