/* The one place where sites become breakpoints. They last as long as their descriptors. */
#pragma once

#include "trace/process/images.h"

struct probes {
    int *links;
    size_t link_count;
};

struct probe_request {
    const struct image *image;
    const struct finding *finding;
    unsigned families;
    pid_t pid;      /* no other process gets a breakpoint; with 0, all do */
    uint64_t owner; /* the process's `life`, or on a host the plan; if hot, the rows' serial */
};

/* The request's hot families, or else its others. */
bool probes__attach(struct probes *probes, struct kernel *kernel,
                    const struct probe_request *request, bool hot, struct error *error);
/* A thread of the process that comes to one sends NEWS_RECALL, and waits until it is traced. */
bool probes__add_spawn_points(struct probes *probes, struct kernel *kernel,
                              const struct image *image, pid_t pid);
/* The target's code is as it was when this returns. */
void probes__detach(struct probes *probes);
/* The same, without the wait. */
void probes__detach_soon(struct probes *probes);
/* For a process that is gone. It does not wait. */
void probes__discard(struct probes *probes);
/* Takes the copies of these breakpoints out of every forked child that is not watched. */
void probes__sweep(struct kernel *kernel, const struct probe_request *request);
