#include "daemon/service/state/memory.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/service_state.h"

GAUGE(memory_bytes, "Memory counted against limits.memory_bytes")
COUNTER(refused_memory, "Requests refused by limits.memory_bytes")

void service_charge(struct service *service, size_t *charged, size_t bytes)
{
    service->memory_bytes += bytes - *charged;
    *charged = bytes;
    memory_bytes_counter.value = service->memory_bytes;
}

size_t service_spare_memory(const struct service *service)
{
    size_t limit = service->config->limits.memory_bytes;
    return limit - MIN(service->memory_bytes, limit);
}

bool service_has_memory(struct service *service, size_t bytes, struct error *error)
{
    if (bytes <= service_spare_memory(service))
        return true;
    refused_memory_counter.value++;
    return error_set(error, ERROR_LIMIT,
                     "this needs %zu bytes and only %zu are spare; delete sessions, or raise "
                     "limits.memory_bytes",
                     bytes, service_spare_memory(service));
}

static void free_data(uv_work_t *job)
{
    free(job->data);
}

static void free_job(uv_work_t *job, int status)
{
    (void)status;
    free(job);
}

void service_discard(struct service *service, msgpack_sbuffer *buffer)
{
    uv_work_t *job = buffer->alloc > MEBIBYTE ? malloc(sizeof *job) : NULL;
    if (job) {
        job->data = msgpack_sbuffer_release(buffer);
        uv_queue_work(service->loop, job, free_data, free_job);
    }
    free(msgpack_sbuffer_release(buffer));
}
