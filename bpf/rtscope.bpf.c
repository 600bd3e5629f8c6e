/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The program behind the sites. The headers add the other programs. */
#include "kernel.h"

static __always_inline int hit_site(struct pt_regs *regs);

/* libbpf loads programs in this order, and trace/kernel/side_load.h gains most if this is the
 * first. */
SEC("site")
int on_site(struct pt_regs *regs)
{
    return hit_site(regs);
}

#include "events.h"
#include "host.h"
#include "io_uring.h"
#include "lifecycle.h"
#include "recall.h"
#include "switches.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline int hit_site(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 cookie = bpf_get_attach_cookie(regs);
    __u32 index = cookie;
    const struct site *site = bpf_map_lookup_elem(&sites, &index);
    struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
    if (!site || !thread || cookie != SITE_COOKIE(index, thread->key.life))
        return 0;
    thread->key.runtime = site->runtime;
    struct tally *tally = bpf_map_lookup_elem(&tallies, &thread->key);
    if (tally)
        handle_hit(thread, tally, site, index, regs, now);
    return 0;
}
