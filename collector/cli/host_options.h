/* What `top` and `serve` share: the options that choose processes, and the way out. */
#pragma once

#include <argp.h>

#include "trace/fleet/fleet.h"

/* A child parser that fills a struct fleet_options, all but `keeps` and `on_problem`. */
extern const struct argp host_options__parser;

/* A whole number in these bounds, or it fails. */
size_t host_options__count(const struct argp_state *state, const char *option, const char *text,
                           size_t least, size_t most);
/* A descriptor that is readable once SIGINT, SIGTERM, SIGHUP or `also`, if not 0, has come. */
int host_options__signals(int also);
