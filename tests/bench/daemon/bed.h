// The test bed: daemons and peers as child processes, samples, clocks and raw sockets. Any failure
// ends the program.
#pragma once

#include <sys/types.h>

#include "clients/c/narx_value.h"
#include "proto/rpc/address.h"
#include "proto/rpc/wire.h"

#define BED_CHANNELS "inputs: [u], outputs: [y], lags: {na: 2, nb: 3, nk: 1}"
#define BED_DEFAULT "{inputs: [u], outputs: [y]}"
#define BED_TEXTBOOK "{" BED_CHANNELS ", preset: textbook, model: {hidden: [5]}}"
#define BED_NODES(count) "{" BED_CHANNELS ", model: {family: mlp, hidden: [" #count "]}}"

enum { BED_ROWS = 1 << 16, BED_WIDTH = 2, BED_SETTLED = 50000 };

// A narxd with a store in a folder of its own.
struct bed {
    pid_t pid;
    size_t cores; // or 0 for all
    char folder[64], socket[96], token[64];
    struct address tcp;
    struct narx *narx;
};

void bed_init(const char *narxd);
void bed_require(bool condition, const char *what);

void bed_start(struct bed *bed);
// The same for one that may use only so many cores.
void bed_start_on(struct bed *bed, size_t cores);
// Returns the seconds until it answers again.
double bed_restart(struct bed *bed, int signal);
void bed_stop(struct bed *bed);

struct narx *bed_connect(const struct bed *bed);
struct narx_session *bed_open(struct narx *narx, const char *name, const char *settings);
// Sends `count` samples, going round the record.
void bed_feed(struct narx_session *session, size_t count, size_t batch);
// Makes the sessions s0000, s0001 and so on, each a copy of a default one that has had BED_SETTLED
// samples.
void bed_populate(const struct bed *bed, size_t count);
double bed_counter(const struct bed *bed, const char *name);

// BED_ROWS samples of a rig with friction and a noisy sensor. The last leads on to the first.
const double *bed_samples(void);
double bed_now_s(void);
double bed_cpu_s(pid_t pid);
// A number from /proc/PID/FILE.
double bed_proc(pid_t pid, const char *file, const char *key);
// Sorts the values.
double bed_quantile(double *values, size_t count, double share);

// Forks a child that dies with this program. Returns 0 in the child.
pid_t bed_fork(void);
void bed_end(pid_t pid, int signal);
// Waits for the listener to appear.
int bed_dial(const struct address *address);
// A TCP connection that has presented the token.
int bed_dial_daemon(const struct bed *bed);
void bed_send(int socket, const void *bytes, size_t size);
// Waits for bytes, and returns how many replies they completed.
size_t bed_receive_replies(int socket, struct wire_input *input);
// Waits for bytes, and counts where replies start. That costs the client little, and the same for
// any server.
struct bed_tally {
    const char *start; // of each reply
    size_t start_size;
    char tail[8];
};
#define BED_TALLY(literal)                                                                         \
    {                                                                                              \
        (literal), sizeof(literal) - 1                                                             \
    }
#define BED_PUSH_TALLY BED_TALLY("\x94\x01\xce\0\0\0\x01\xc0")
size_t bed_tally_replies(int socket, struct bed_tally *tally);
// Adds a push of one sample.
void bed_write_push(struct writer *writer, const char *session, size_t row, bool wants_results);

void bench_messages(void);
void bench_throughput(void);
void bench_store(void);
void bench_recovery(void);
