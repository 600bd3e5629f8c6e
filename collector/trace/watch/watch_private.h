/* What the three files of a watch share. */
#pragma once

#include "trace/meter/meter.h"
#include "trace/watch/leash.h"
#include "trace/watch/watch.h"

/* A process that is not held may be a moment from finishing the mmap that it announced. */
enum { SETTLE_MS = 5, DETAIL_MS = 100, MAX_WAIT_FDS = 4 };

struct subject {
    pid_t pid;
    uint64_t life;
    char command[COMMAND_SIZE];
    bool forked;    /* and has not executed since */
    bool unsettled; /* its mappings have changed */
    bool will_stop; /* so they are looked at then, while it is held */
    bool scanned;
    struct leash leash;
    uint64_t held_ns;
    struct meter *meters[RUNTIME_COUNT];
    size_t runtimes; /* that it has had meters for */
};

struct watch {
    struct watch_options options;
    struct kernel *kernel;
    void *subjects; /* a tree by PID */
    struct finding io_uring;
    struct snapshot ended;
    struct news *brakes; /* libraries at which a thread is about to stop */
    size_t brake_count;
    uint64_t settle_at;
    bool needs_sweep;
    bool has_records;
    size_t execs;
    size_t refusals;
    uint64_t lost;
};

struct subject *watch__find(const struct watch *watch, pid_t pid);
void watch__each(struct watch *watch, void (*visit)(struct watch *, struct subject *, void *),
                 void *context);
void watch__remove(struct watch *watch, struct subject *subject, const struct news *ending);
void watch__unsettle(struct watch *watch, struct subject *subject, bool will_stop);
void watch__settle(struct watch *watch, struct subject *subject, void *unused);
/* `ending` is the news of its exec or exit, or NULL if it still runs. */
void watch__end_meters(struct watch *watch, struct subject *subject, const struct news *ending);
