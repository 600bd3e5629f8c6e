/* The adapter for runtimes that include probes/include/rtscope.h. */
#pragma once

#include "runtimes/runtimes.h"

/* Reads what the runtime declares of itself into the plan. */
bool instrumented__read_declarations(const struct binary *binary, struct plan *plan,
                                     struct error *error);
/* The index of the declaration, or -1. */
int instrumented__find(const struct plan *plan, const char *name);
/* Takes out of the plan what rests on `unreadable`, which has a bit for each argument of each site.
 * Fails if the runtime cannot be measured without it. */
bool instrumented__withhold(struct plan *plan, const unsigned *unreadable, struct error *error);
