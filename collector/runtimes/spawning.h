/* The functions through which a process forks, executes a program or loads a library. */
#pragma once

#include "binary/binary.h"

enum { MAX_SPAWN_POINTS = 16 };

struct spawn_points {
    bool is_known; /* the file is a C library or a Go program. The latter may have none. */
    uint32_t count;
    uint64_t offsets[MAX_SPAWN_POINTS]; /* in the file */
};

struct spawn_points spawning__find(const struct binary *binary);
