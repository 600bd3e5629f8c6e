/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel tells the collector of processes, and what the collector tells it at load. */
#pragma once

#include "sites.h"

enum { COMMAND_SIZE = 16 };

struct file_key {
    __u64 inode;
    __u64 size;
    __u64 filesystem;
    __u64 generation;
    __u64 modified; /* in nanoseconds; only where the whole host is watched */
};

enum news_kind { NEWS_SEEN, NEWS_FORK, NEWS_EXEC, NEWS_LIBRARY, NEWS_RECALL, NEWS_EXIT };

struct news {
    __u32 kind;
    __u32 pid;
    __u64 life;
    __u64 time;
    __u64 cpu;
    __s64 clock_shift;
    char command[COMMAND_SIZE];
    __u32 is_traced; /* by the collector, so that it will stop at this fork or exec */
    __u32 status;    /* NEWS_EXIT, as wait() gives it */
    /* NEWS_LIBRARY: the thread will stop with this signal, unless it is 0. */
    __u32 thread;
    __u32 signal;
    __s32 fd;
    struct file_key file;
};

struct settings {
    __u32 start_keeper; /* the runtime that has GAUGE_PAUSE_START */
    __u32 io_uring;     /* the runtime that stands for it */
    bool descendants;
    bool follows_switches;
};
