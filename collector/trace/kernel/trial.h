/* Trials of the host, in which rtscope is its own target. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* Loads the programs, probes a function of rtscope's own, and times the hits. */
bool trial__probe(uint64_t *ns_per_hit, struct error *error);
bool trial__ptrace(struct error *error);
