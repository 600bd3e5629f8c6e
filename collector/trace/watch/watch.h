/* The processes being watched. It acts on the kernel's news, and gathers the snapshot. */
#pragma once

#include <signal.h>

#include "model/snapshot.h"
#include "trace/process/images.h"

struct watch;

/* A pause, or the begin or end of a span, a phase or a worker's share of a collection. */
struct happening {
    pid_t pid;
    pid_t thread;
    const char *command; /* as the target gave it, like all text in the plan */
    const struct plan *plan;
    uint64_t time_ns;               /* on CLOCK_MONOTONIC; for a pause, its start */
    const struct collection *pause; /* NULL for the others */
    const char *name;
    bool begins;
    uint64_t fiber;   /* a span's user thread, or the start of a stage's pause; else 0 */
    enum event event; /* EVENT_STAGE begins a phase of a pause, and ends the one before */
    uint64_t drops;   /* if it has grown, a begin or an end may be missing before this one */
};

struct watch_options {
    unsigned families;
    bool descendants;
    struct images *images;
    /* If set, it gets each collection as it comes, and none is kept. */
    void (*on_collection)(const struct collection *collection, void *context);
    void *context;
    /* Gives the further families that the named report needs, if each runtime gets its own. */
    unsigned (*families_for)(const char *report);
    double max_overhead; /* the share of a process's time that hot families may take; 0 for any */
    /* With FAMILY_TIMELINE and FAMILY_COLLECTIONS, it gets each happening, in order for a thread.
     */
    void (*on_happening)(const struct happening *happening, void *context);
    void *happening_context;
    bool first_thread_is_gone;
};

struct watch *watch__open(const struct watch_options *options, struct error *error);
void watch__close(struct watch *watch);

/* Probes the runtimes that a running process has loaded. It is an error if there are none. */
bool watch__attach(struct watch *watch, pid_t pid, struct error *error);
/* Watches a process that is about to exec. */
bool watch__expect(struct watch *watch, pid_t pid, struct error *error);

/* Handles news until one of `fds` is ready, anything has happened, or the time is up. */
void watch__wait(struct watch *watch, struct pollfd *fds, size_t count, int timeout_ms);

/* What the tracer should do with a thread that it has stopped. */
struct release {
    bool swallow_signal; /* it was sent only to stop the thread */
    bool let_go;         /* the thread is better off, or only works, with no tracer */
};
/* Attaches to whatever the thread has just forked, executed or mapped. The signal may be 0. */
struct release watch__at_stop(struct watch *watch, pid_t thread, const siginfo_t *signal,
                              bool at_exec);

bool watch__is_empty(const struct watch *watch);
/* How many programs have been started by exec, and how many runtimes could not be measured. */
size_t watch__execs(const struct watch *watch);
size_t watch__refusals(const struct watch *watch);
bool watch__is_in_pause(struct watch *watch);

/* The figures so far, of the processes that still run. */
void watch__sample(struct watch *watch, struct snapshot *snapshot);
/* Removes every probe and gives all processes, in the order that they ended. */
void watch__finish(struct watch *watch, struct snapshot *snapshot);
