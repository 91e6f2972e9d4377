#include "tests/fuzz/http.h"

#include <netinet/in.h>
#include <unistd.h>

#include "daemon/net/base/module.h"
#include "daemon/net/http/peer.h"
#include "daemon/service/state/service_state.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"

// A feed never ends, and a worker may take long, so each request gets only this many turns.
enum { TURNS = 12, MOST_REQUESTS = 8 };

static void send_request(int socket, char *request, const char *token)
{
    const char *line = strsep(&request, "\n"), *header = request ? strsep(&request, "\n") : "";
    const char *body = request ? request : "";
    dprintf(socket, "%s HTTP/1.1\r\n%s%s%s", line, header, *header ? "\r\n" : "",
            strncmp(header, "Host:", 5) == 0 ? "" : "Host: localhost\r\n");
    dprintf(socket, "Authorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n%s", token,
            strlen(body), body);
}

static void run_turns(int socket, uv_loop_t *loop)
{
    static char ignored[1 << 16];
    for (size_t i = 0; i < TURNS; i++) {
        uv_run(loop, loop->active_reqs.count ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        while (read(socket, ignored, sizeof ignored) > 0)
            continue;
    }
}

void http_talk(char *requests)
{
    struct service *service = rig_open(false);
    void *state = NULL;
    int ends[2];
    struct sockaddr_in peer = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    REQUIRE(http_module.start(service, &state, &(struct error){0}) && state);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(MHD_add_connection(((struct http_server *)state)->daemon, ends[1], (void *)&peer,
                               sizeof peer) == MHD_YES);
    for (size_t i = 0; requests && i < MOST_REQUESTS; i++) {
        char *separator = strstr(requests, "\n%\n");
        if (separator)
            *separator = '\0';
        send_request(ends[0], requests, service->tokens.of[TOKEN_WRITE]);
        run_turns(ends[0], service_loop(service));
        requests = separator ? separator + 3 : NULL;
    }
    close(ends[0]);
    http_module.stop(state);
    rig_close(service);
}
