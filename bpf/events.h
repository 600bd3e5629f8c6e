/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What happens at a site, once its thread and its tally are known. */
#pragma once

#include "catch_up.h"
#include "marks.h"
#include "perf.h"
#include "phases.h"
#include "rows.h"

/* A second look at the clock would add a tenth to the program, so one hit in so many is timed. */
enum { TIMED_EVERY = 64 };

__noinline int handle_rare_event(struct thread *thread, struct tally *tally,
                                 const struct site *site, __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    if (site->flags & SITE_KIND_TABLE && kind_at(thread, tally, site) == UNKNOWN)
        return 0;
    __u64 fiber = 0;
    switch (site->event) {
    case EVENT_MARK:
        return set_mark(tally, site->which, now);
    case EVENT_COLLECTION:
        return note_collection(thread, tally, site);
    case EVENT_STAGE:
        if (site->arguments[ARG_START].size)
            now = time_in_pause(thread, ARGUMENT(ARG_START), now);
        enter_stage(thread, place_of_stage(tally, site->which), now);
        break;
    case EVENT_CENSUS:
        return add_census(thread, tally, site);
    case EVENT_GAUGES:
        return feed_gauges(thread, tally, site);
    case EVENT_TASK_BEGIN:
    case EVENT_TASK_END:
        return step_task(thread, tally, site, now);
    case EVENT_WORKER_BEGIN:
        begin_worker(thread, now);
        break;
    case EVENT_WORKER_END:
        end_worker(thread, tally, site, now);
        break;
    case EVENT_PHASE_BEGIN:
        begin_phase(thread, tally, site, now);
        break;
    case EVENT_PHASE_END:
        end_phase(thread, tally, site, now);
        break;
    case EVENT_SPAN_BEGIN:
    case EVENT_SPAN_END:
        if (!site->arguments[0].size) {
            step_span(thread, tally, site, now);
            break;
        }
        fiber = evaluate_cold(&site->arguments[0], &thread->registers, tally->bias);
        step_fiber_span(tally, site, fiber, now);
        break;
    default:
        return count_cold(site, &thread->registers, tally->serial, tally->bias);
    }
    return tally->sends & SENDS_MOMENTS ? send_moment(thread, site, fiber, now) : 0;
}

__noinline int passes_filter(const struct site *site, const struct registers *registers, __u64 bias)
{
    if (!site)
        return false;
    bool matches =
        (evaluate_cold(&site->filter, registers, bias) & site->filter_mask) == site->filter_value;
    return matches != !!(site->flags & SITE_UNLESS);
}

/* It is rare for two runtimes to have stages, so their times are not parked. */
__noinline int change_runtime(struct thread *thread, __u64 runtime)
{
    if (!thread)
        return 0;
    struct parked next = {};
    if (thread->parked.runtime == runtime) {
        next = thread->parked;
        thread->parked.pause.time = thread->parked.depth = thread->parked.kind =
            thread->parked.stage_at = 0;
    }
    if (thread->pause.time)
        thread->parked = (struct parked){thread->pause_runtime, thread->depth, thread->kind,
                                         thread->stage_at,      thread->pause, thread->pause_faults,
                                         thread->pause_cpu};
    thread->pause_runtime = runtime;
    thread->depth = next.depth;
    thread->kind = next.kind;
    thread->stage_at = next.stage_at;
    thread->pause = next.pause;
    thread->pause_faults = next.pause_faults;
    thread->pause_cpu = next.pause_cpu;
    return 0;
}

/* False if the sites that follow need no look. */
static __always_inline bool handle_event(struct thread *thread, struct tally *tally,
                                         const struct site *site, __u64 now)
{
    if (site->filter_mask && !passes_filter(site, &thread->registers, tally->bias))
        return true;
    if (site->event == EVENT_PAUSE_END)
        end_pause(thread, tally, site, now);
    else if (site->event == EVENT_PAUSE_BEGIN)
        begin_pause(thread, tally, site, now);
    else
        handle_rare_event(thread, tally, site, now);
    return !(site->flags & SITE_OR_ELSE);
}

/* The kernel would run a program for each site at an address, for far more than this loop costs. */
static __always_inline void handle_hit(struct thread *thread, struct tally *tally,
                                       const struct site *site, __u32 index,
                                       const struct pt_regs *regs, __u64 now)
{
    if (perf_count)
        charge_perf(thread);
    if (thread->pause_runtime != site->runtime)
        change_runtime(thread, site->runtime);
    save_registers(&thread->registers, regs);
    if (settings.follows_switches)
        count_faults(thread, bpf_get_current_task_btf());
    else
        catch_up(thread, now);
    bool goes_on = handle_event(thread, tally, site, now);
    for (__u32 i = 1; goes_on && i <= MAX_FOLLOWERS && i <= site->followers; i++) {
        const struct site *follower = bpf_map_lookup_elem(&sites, &(__u32){index + i});
        goes_on = follower && handle_event(thread, tally, follower, now);
    }
    thread->last_hit = now;
    add(&tally->hits, 1);
    if (tally->hits <= TIMED_EVERY || now % TIMED_EVERY == 0) {
        add(&tally->timed_hits, 1);
        add(&tally->timed_ns, bpf_ktime_get_ns() - now);
    }
}

/*
 * The hot families have a program of their own, which finds its row from the cookie alone and
 * reads no clock. They are only ever attached to one process at a time.
 */
SEC("uprobe")
int on_count(struct pt_regs *regs)
{
    __u64 cookie = bpf_get_attach_cookie(regs);
    __u32 index = cookie;
    const struct site *site = bpf_map_lookup_elem(&sites, &index);
    if (!site)
        return 0;
    struct registers registers;
    save_registers(&registers, regs);
    __u64 bias = regs->ip - site->address;
    if (site->filter_mask && !passes_filter(site, &registers, bias))
        return 0;
    return count(site, &registers, cookie >> 32, bias);
}
