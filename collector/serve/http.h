/* Answers HTTP from the collector's own loop. No client can make that loop wait. */
#pragma once

#include "trace/fleet/fleet.h"

/* Serves until `stop` is readable. It closes `listener`. */
bool http__serve(struct fleet *fleet, int listener, int stop, struct error *error);
