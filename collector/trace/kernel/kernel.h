/* The loaded kernel programs and their maps. Closing it, or dying, takes them all away. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "bpf/news.h"
#include "trace/meter/rows.h"

struct kernel;

struct kernel_options {
    bool many_records;
    bool descendants;
    void (*on_news)(void *context, const struct news *item);
    void (*on_detail)(void *context, const struct detail *detail);
    void (*on_moment)(void *context, const struct moment *moment);
    void *context;
    bool io_uring;
    bool perf_only; /* a link for a whole process follows its first thread, which may have exited */
    /* If not 0 it watches the whole host, up to this many processes, and all news goes here. */
    uint32_t host_limit;
    bool spares_switches; /* on a host; pauses then have no causes, and need FAMILY_STARTS */
    int (*on_hint)(void *context, void *item, size_t size);
};

/* Where a plan's sites and gauges lie in the maps. */
struct installed {
    uint32_t plan;
    uint32_t first_site;
    uint32_t first_bounds;
};

/* What an iterator wrote. The items are the caller's to free. */
struct listing {
    void *items;
    size_t count;
};

enum { KERNEL_POLL_FDS = 2 };

struct kernel *kernel__open(const struct kernel_options *options, struct error *error);
void kernel__close(struct kernel *kernel);

int kernel__site_program(const struct kernel *kernel, bool hot);
int kernel__spawn_program(const struct kernel *kernel);
bool kernel__uses_multi(const struct kernel *kernel);

/* Starts to watch a process's threads, if they are not yet watched, and reads its clocks. */
bool kernel__sight(struct kernel *kernel, pid_t pid, struct news *sighting, struct error *error);
bool kernel__install(struct kernel *kernel, const struct plan *plan, struct installed *installed,
                     struct error *error);
/* Frees the room of a plan whose probes are gone. */
void kernel__uninstall(struct kernel *kernel, const struct plan *plan,
                       const struct installed *installed);
/* No process is stopped again for mapping this file. */
void kernel__ignore_file(struct kernel *kernel, const struct file_key *file);

bool kernel__put_tally(struct kernel *kernel, const struct tally_key *key,
                       const struct tally *tally, struct error *error);
bool kernel__get_tally(struct kernel *kernel, const struct tally_key *key, struct tally *tally);
void kernel__drop_tally(struct kernel *kernel, const struct tally_key *key);

/* The items are the caller's to free. */
struct rows kernel__read_rows(struct kernel *kernel, uint32_t serial);
/* While they are held, rows come from one reading of the map, made when they are first wanted. */
void kernel__hold_rows(struct kernel *kernel, bool hold);
void kernel__drop_rows(struct kernel *kernel, const struct rows *rows);

/* It slows every system call on the host a little, so it waits until a process needs it. */
bool kernel__watch_io_uring(struct kernel *kernel, struct error *error);
/* Logs switches and page faults, for a runtime whose pauses have no probe at their start. */
bool kernel__keep_logs(struct kernel *kernel, struct error *error);
/* Maps the ring of records, which is large, if that has not been done. */
bool kernel__listen_for_records(struct kernel *kernel, struct error *error);
void kernel__poll_fds(const struct kernel *kernel, struct pollfd fds[KERNEL_POLL_FDS]);
/* These call the options' functions. */
void kernel__read_news(struct kernel *kernel);
void kernel__read_details(struct kernel *kernel);
/* News, counts and moments that there was no room for; and the counts alone. */
uint64_t kernel__lost(const struct kernel *kernel);
uint64_t kernel__lost_counts(const struct kernel *kernel);
