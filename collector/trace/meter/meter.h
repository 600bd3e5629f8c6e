/* One runtime in one process, being measured: its probes, its tally, its rows and its records. */
#pragma once

#include "trace/kernel/probes.h"
#include "trace/meter/pacer.h"
#include "trace/meter/tally.h"

struct meter {
    struct kernel *kernel;
    struct tally_key key;
    uint32_t serial;
    struct probe_request request;
    uint64_t bias;
    struct probes probes;
    struct probes hot_probes;
    struct pacer pacer; /* its limit is 0 if the hot probes stay on */
    struct window window;
    struct collections *collections;
    uint64_t records;
    struct stamp origin; /* known after the first record, or a reading */
};

/* `file_start` is that of the image's mapping. `max_overhead` is a share, or 0 for no limit. */
struct meter *meter__start(struct kernel *kernel, const struct probe_request *request,
                           uint64_t file_start, double max_overhead, struct error *error);
/* The steps of that, for a process whose basic probes are in already. */
struct meter *meter__new(struct kernel *kernel, const struct probe_request *request,
                         uint64_t file_start);
bool meter__open_window(struct meter *meter, struct error *error);
bool meter__heat(struct meter *meter, double max_overhead, struct error *error);
/* Removes the probes, waiting for that only if the process may still run the code. */
void meter__stop(struct meter *meter, bool gone);
/* Turns the hot probes on or off if that is due. Gives when it next will be, or UINT64_MAX. */
uint64_t meter__pace(struct meter *meter);

struct collection meter__convert(struct meter *meter, const struct detail *detail);
void meter__keep(struct meter *meter, const struct collection *collection);

/* With `ending`, the news of its exec or exit; without, the process is read as it is now. */
bool meter__read_tally(struct meter *meter, const struct news *ending, struct tally *tally);
/* The same for a live process whose clocks have just been read. */
bool meter__read_seen(struct meter *meter, const struct news *sighting, struct tally *tally);
/* Of a process that was watched from its start. */
bool meter__has_run(const struct meter *meter, const struct tally *tally);
/* Fills all but `command` and `collections` from that tally and the meter's rows. */
void meter__to_process(struct meter *meter, const struct tally *tally, struct process *process);
/* Fills in rtscope's own CPU time and memory. */
void meter__read_collector(struct snapshot *snapshot);
