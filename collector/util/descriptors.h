/* Each probed file is kept open, and before Linux 6.10 each of its sites takes a descriptor too. */
#pragma once

#include <sys/resource.h>

/* Raises the limit on open files as far as it goes, and gives what it was. */
static inline struct rlimit descriptors__allow_all(void)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){before.rlim_max, before.rlim_max});
    return before;
}
