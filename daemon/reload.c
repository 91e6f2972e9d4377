#include "daemon/reload.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_S = 600 };
enum message { ASKED = 1, APPLIED, REFUSED };

static sigset_t only_hang_up(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    return signals;
}

static bool send_message(pid_t pid, enum message message)
{
    return sigqueue(pid, SIGHUP, (union sigval){.sival_int = message}) == 0;
}

void reload_defer(void)
{
    sigset_t signals = only_hang_up();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static void on_request(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct reload_listener *listener = poll->data;
    struct signalfd_siginfo request;
    if (read(listener->descriptor, &request, sizeof request) != sizeof request)
        return;
    bool applied = listener->reload(listener->context);
    if (request.ssi_code == SI_QUEUE && request.ssi_int == ASKED && request.ssi_pid)
        send_message((pid_t)request.ssi_pid, applied ? APPLIED : REFUSED);
}

bool reload_listen(struct reload_listener *listener, uv_loop_t *loop, struct error *error)
{
    sigset_t signals = only_hang_up();
    listener->descriptor = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (listener->descriptor < 0)
        return error_set(error, ERROR_IO, "cannot listen for SIGHUP: %s", strerror(errno));
    uv_poll_init(loop, &listener->poll, listener->descriptor);
    listener->poll.data = listener;
    uv_poll_start(&listener->poll, UV_READABLE, on_request);
    return true;
}

void reload_stop(struct reload_listener *listener)
{
    if (!listener->poll.data)
        return;
    uv_close((uv_handle_t *)&listener->poll, NULL);
    close(listener->descriptor);
}

static bool await_answer(pid_t pid, struct error *error)
{
    sigset_t signals = only_hang_up();
    for (int waited_s = 0; waited_s < PATIENCE_S && kill(pid, 0) == 0; waited_s++) {
        siginfo_t answer;
        if (sigtimedwait(&signals, &answer, &(struct timespec){1}) > 0 && answer.si_pid == pid)
            return answer.si_value.sival_int == APPLIED ||
                   error_set(error, ERROR_INVALID,
                             "narxd could not apply its settings; see its log");
    }
    return error_set(error, ERROR_IO, "process %d gave no answer", pid);
}

bool reload_request(const char *process, struct error *error)
{
    char *end, path[32];
    long pid = strtol(process, &end, 10);
    if (*end || pid < 1 || pid > INT_MAX)
        return error_set(error, ERROR_INVALID, "--reload takes the process id of a narxd");
    struct stat owner;
    snprintf(path, sizeof path, "/proc/%ld", pid);
    // It could not signal another user back.
    if (stat(path, &owner) == 0 && owner.st_uid != geteuid())
        return error_set(error, ERROR_DENIED, "run --reload as the user of process %ld", pid);
    reload_defer();
    if (!send_message((pid_t)pid, ASKED))
        return error_set(error, ERROR_IO, "cannot signal process %ld: %s", pid, strerror(errno));
    return await_answer((pid_t)pid, error);
}
