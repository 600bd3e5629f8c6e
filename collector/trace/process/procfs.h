/* A live process, as /proc shows it. */
#pragma once

#include <sys/types.h>

#include "trace/process/images.h"

struct mapping {
    const char *name;
    struct image *image;
    uint64_t file_start; /* where offset 0 of the file would lie */
};

/* Checks that `text` names a process that exists, and not one of its other threads. */
bool procfs__parse_pid(const char *text, pid_t *pid, struct error *error);
/* Tests every thread of the process. Gives the last that passed, or 0. */
pid_t procfs__last_thread(pid_t pid, bool (*test)(pid_t thread));
/* `pid`, or another of its threads if the first has exited; 0 if all have. */
pid_t procfs__live_thread(pid_t pid);
/* "4242 (pandoc)", for messages. */
const char *procfs__describe(pid_t pid, char *buffer, size_t size);
/* Visits each file that the process has mapped as code. */
bool procfs__each_image(pid_t pid, struct images *images,
                        void (*visit)(const struct mapping *, void *), void *context,
                        struct error *error);
/* The file behind /proc/PID/ENTRY, or NULL. */
struct image *procfs__image(pid_t pid, struct images *images, const char *entry);
void procfs__read_gauges(pid_t pid, const struct gauges *gauges, uint64_t bias,
                         __u64 values[GAUGES]);
