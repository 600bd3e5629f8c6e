/* Streams happenings as trace-event JSON. It holds only the slices that are open. */
#pragma once

#include <stdio.h>

#include "trace/watch/watch.h"

struct timeline;

struct timeline *timeline__begin(FILE *out);
/* For watch_options.on_happening. */
void timeline__add(const struct happening *happening, void *timeline);
/* Completes the JSON and frees the timeline. The plans of its happenings must still exist. */
void timeline__end(struct timeline *timeline, figure lost_events);
