/* Go's own table of functions, which stripping leaves because the runtime needs it. From Go 1.18.
 */
#pragma once

#include "binary/binary.h"

struct pclntab {
    const struct binary *binary;
    struct region names;
    struct region functions;
    uint64_t count;
    uint64_t text;
};

bool pclntab__open(struct pclntab *table, const struct binary *binary);
/* Finds them all in one pass. `package` ends in a dot. The code of one that is absent is empty. */
void pclntab__find(const struct pclntab *table, const char *package, const char *const *names,
                   struct region *code, size_t count);
