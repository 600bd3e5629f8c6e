/* `top` on a terminal: its loop, and the terminal's state. */
#pragma once

#include "report/table.h"
#include "trace/fleet/fleet.h"

struct screen_options {
    uint64_t duration; /* 0 for no end */
    uint64_t interval;
    struct table_order order;
};

/* Whether standard output is a terminal that can be drawn on. */
bool screen__is_possible(void);
/* `signals` is a signalfd that has SIGWINCH; any other of its signals ends the run. */
bool screen__run(struct fleet_options *watching, const struct screen_options *options, int signals,
                 struct error *error);
