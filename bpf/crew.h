/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The waits and the CPU time of a pause whose workers have no probes. Its leader may sleep while
 * they collect, which is no wait. So its crew is the leader and each thread that has come onto a
 * CPU since it began, and the pause is off the CPU only while all of them are.
 */
#pragma once

#include "state.h"

enum { CREWS = 1024, HEADCOUNT_BITS = 16, HEADCOUNT = (1 << HEADCOUNT_BITS) - 1 };

/* By the low bits of the PID, since a switch cannot afford to look for a tally. */
static struct crew {
    __u32 pid;
    __u64 since;
    /* How many run; above that, all times of leaving less all of joining. One word, so one atomic.
     */
    __u64 shifts;
    __u64 idle_at;
    struct waits waits;
} crews[CREWS];

static __always_inline struct crew *crew_of(const struct thread *thread)
{
    return &crews[thread->key.pid % CREWS];
}

/* The slot can be another process's, or that of a later pause. */
static __always_inline bool is_crew(const struct crew *crew, const struct thread *thread,
                                    __u64 since)
{
    return crew->pid == thread->key.pid && crew->since == since;
}

static __always_inline __u64 joining_at(__u64 now)
{
    return 1 - (now << HEADCOUNT_BITS);
}

/* False if another pause has the slot. */
static __always_inline bool form_crew(struct thread *leader)
{
    struct crew *crew = crew_of(leader);
    if (!settings.follows_switches || __sync_val_compare_and_swap(&crew->pid, 0, leader->key.pid))
        return false;
    leader->crew = leader->pause.time;
    *crew = (struct crew){leader->key.pid, leader->crew, .shifts = joining_at(leader->crew)};
    return true;
}

static __always_inline void dismiss_crew(const struct thread *leader)
{
    if (is_crew(crew_of(leader), leader, leader->pause.time))
        crew_of(leader)->pid = 0;
}

/* Each end of an idle stretch is added by itself, so two CPUs may do so in either order. */
__noinline int leave_crew(const struct thread *thread, __u64 faults, __u64 now)
{
    if (!thread)
        return 0;
    struct crew *crew = crew_of(thread);
    if (!is_crew(crew, thread, thread->crew))
        return 0;
    if (thread->pause.time != crew->since)
        add(&crew->waits.faults, faults);
    if ((__sync_fetch_and_add(&crew->shifts, -joining_at(now)) & HEADCOUNT) != 1)
        return 0;
    crew->idle_at = now;
    add(&crew->waits.off_cpu, -now);
    return 0;
}

__noinline int join_crew(struct thread *thread, __u64 now)
{
    if (!thread)
        return 0;
    struct crew *crew = crew_of(thread);
    if (crew->pid != thread->key.pid || now < crew->since)
        return 0;
    thread->crew = crew->since;
    if (__sync_fetch_and_add(&crew->shifts, joining_at(now)) & HEADCOUNT)
        return 0;
    __u64 queued = thread->last_wait - less(thread->last_wait, less(now, crew->idle_at));
    add(&crew->waits.off_cpu, now);
    add(&crew->waits.runqueue, queued);
    add(&crew->waits.throttled, thread->left_throttled ? queued : 0);
    return 0;
}

/* For all of them together. Unlike a walk over the threads, it costs the same however many there
 * are. */
static __always_inline __u64 crew_time(const struct crew *crew, __u64 now)
{
    __u64 shifts = crew->shifts;
    __s64 time = (__s64)(shifts - (shifts & HEADCOUNT) * joining_at(now)) >> HEADCOUNT_BITS;
    return time > 0 ? time : 0;
}

/* Leaves the leader's own waits if the pause has no crew. */
__noinline int take_crew_waits(const struct thread *leader, struct pause *pause)
{
    if (!leader || !pause)
        return 0;
    struct crew *crew = crew_of(leader);
    if (!is_crew(crew, leader, pause->start) || crew->waits.off_cpu > pause->elapsed)
        return 0;
    __u64 own_faults = pause->waits.faults;
    pause->waits = crew->waits;
    pause->waits.faults += own_faults;
    return 0;
}
