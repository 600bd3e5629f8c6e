/* What rtscope needs of the host. Each check tries the thing; its error names the fix. */
#pragma once

#include "util/error.h"

bool host__has_privileges(struct error *error);
bool host__has_btf(struct error *error);
bool host__has_proc(struct error *error);
/* Whether one link can carry all of a process's probes. Older kernels take a perf event each. */
bool host__has_uprobe_multi(void);
/* Whether it rewrites a probed 10-byte nop into a call, which spares the trap. */
bool host__optimises_long_nops(void);
/* The perf event type of uprobes, or -1. */
int host__uprobe_event_type(struct error *error);
bool host__allows_uprobe_events(struct error *error);
