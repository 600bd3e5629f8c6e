/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * CPU time for threads and processes.
 *
 * The scheduler brings a task's CPU time up to date only at ticks and switches, which is far too
 * coarse for a pause. So a pause's CPU time is its length less the time its thread was switched
 * out. Where a runtime keeps the start time of a pause itself, the only probe is at the end; a
 * short log of the thread's departures then says what its clocks read at the start.
 */
#pragma once

#include "crew.h"
#include "perf.h"
#include "target.h"

enum { MAX_THREADS = 1 << 16, MAX_TICK_NS = 10000000, LAG_CHECK_NS = 1000000, FILTER_WORDS = 512 };
enum { CALIBRATION_NS = 1000000 };

/* What the scheduler has charged the task, and will charge it for running since. */
__noinline __u64 task_cpu(__u64 address, __u64 now)
{
    struct task_struct *task = (struct task_struct *)address;
    __u64 charged = BPF_CORE_READ(task, se.sum_exec_runtime);
    if (!bpf_core_field_exists(task->se.cfs_rq) || !BPF_CORE_READ(task, on_cpu))
        return charged;
    struct rq *rq = BPF_CORE_READ(task, se.cfs_rq, rq);
    __u64 since = BPF_CORE_READ(rq, clock_task) - BPF_CORE_READ(task, se.exec_start) +
                  (now - clock_offset - BPF_CORE_READ(rq, clock));
    return since <= MAX_TICK_NS ? charged + since : charged;
}

struct usage {
    __u64 cpu;
    __u64 faults; /* major ones */
    __u64 system;
};

struct thread_walk {
    struct usage usage;
    __u64 head;
    __u64 node;
    __u64 now;
};

static long add_thread(__u32 index __attribute__((unused)), struct thread_walk *walk)
{
    bpf_probe_read_kernel(&walk->node, sizeof walk->node, (void *)walk->node);
    if (walk->node == walk->head || !walk->node)
        return 1;
    __u64 address = walk->node - bpf_core_field_offset(struct task_struct, thread_node);
    struct task_struct *task = (struct task_struct *)address;
    walk->usage.cpu += task_cpu(address, walk->now);
    walk->usage.faults += BPF_CORE_READ(task, maj_flt);
    walk->usage.system += BPF_CORE_READ(task, stime);
    return 0;
}

/* Of the task's whole process, dead threads included. */
__noinline int process_usage(__u64 address, __u64 now, struct usage *usage)
{
    if (!usage)
        return 0;
    struct task_struct *task = (struct task_struct *)address;
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    __u64 head = (__u64)signal + bpf_core_field_offset(struct signal_struct, thread_head);
    struct thread_walk walk = {.usage = {BPF_CORE_READ(signal, sum_sched_runtime),
                                         BPF_CORE_READ(signal, maj_flt),
                                         BPF_CORE_READ(signal, stime)},
                               .head = head,
                               .node = head,
                               .now = now};
    bpf_loop(MAX_THREADS, add_thread, &walk, 0);
    *usage = walk.usage;
    return 0;
}

/* A global function takes numbers, not the kernel's typed pointers. */
static __always_inline __u64 task_address(const struct task_struct *task)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &task);
    return address;
}

static __always_inline struct usage current_usage(__u64 now)
{
    struct usage usage = {};
    process_usage(bpf_get_current_task(), now, &usage);
    return usage;
}

__noinline __u64 process_cpu(__u64 now)
{
    return current_usage(now).cpu;
}

static __always_inline struct reading read_clocks(const struct thread *thread, __u64 now)
{
    return (struct reading){now, thread->waits};
}

static __always_inline struct waits waits_since(const struct thread *thread,
                                                const struct reading *begin)
{
    const struct waits *now = &thread->waits;
    return (struct waits){
        now->off_cpu - begin->waits.off_cpu, now->runqueue - begin->waits.runqueue,
        now->throttled - begin->waits.throttled, now->faults - begin->waits.faults};
}

/*
 * Turns a reading of now into what it was at `reading->time`, when the thread was running: the
 * clocks stood still from then until its next departure, to another task or into a page fault.
 * False if the log no longer reaches.
 */
__noinline int wind_back(const struct thread *thread, struct reading *reading)
{
    if (!thread || !reading)
        return false;
    __u64 time = reading->time;
    if (time < thread->forgotten) {
        if (thread->pinned.time != time)
            return false;
        *reading = thread->pinned;
        return true;
    }
    for (__u64 back = 1; back <= DEPARTURES; back++) {
        const struct reading *departure =
            &thread->departures[(thread->switches - back) % DEPARTURES];
        if (departure->time < time)
            break;
        reading->waits = departure->waits;
    }
    return true;
}

/* A long pause can outlast the log, so its start is looked up while the log still has it. */
__noinline int pin_pause_start(struct thread *thread)
{
    struct tally *tally = thread ? tally_of(thread, settings.start_keeper) : NULL;
    if (!tally || tally->marks[MARK_EXIT_END].time)
        return 0;
    sample_gauge(tally, GAUGE_CAPABILITIES);
    sample_gauge(tally, GAUGE_PAUSE_START);
    __u64 start = tally->gauges[GAUGE_PAUSE_START] - thread->clock_shift;
    if (start < tally->watched_at)
        start = tally->watched_at;
    struct reading reading = read_clocks(thread, start);
    if (wind_back(thread, &reading))
        thread->pinned = reading;
    return 0;
}

/* Time since the last look that the current thread has neither waited nor been charged for. */
__noinline __u64 unexplained_time(struct thread *thread, __u64 now)
{
    if (!thread)
        return 0;
    __s64 time =
        (__s64)(now - thread->waits.off_cpu - task_cpu(bpf_get_current_task(), now) - thread->lag);
    thread->lag_checked = now;
    return time > 0 ? time : 0;
}

static __always_inline void check_lag(struct thread *thread, __u64 now)
{
    if (now - thread->lag_checked <= LAG_CHECK_NS)
        return;
    __u64 grown = unexplained_time(thread, now);
    thread->lag += grown;
    thread->lag_owed += grown;
}

/*
 * Time that a hypervisor stole, or that the kernel books to interrupts, is on the CPU but not
 * charged. The scheduler learns of it late, so each stretch gives up its share of what has come
 * to light. Gives what is left of `cpu`, which ended a stretch of `stretch`.
 */
__noinline __u64 less_stolen(struct thread *thread, __u64 cpu, __u64 stretch, __u64 now)
{
    if (!thread)
        return 0;
    check_lag(thread, now);
    __u64 paid = thread->lag_owed < stretch ? thread->lag_owed : stretch;
    thread->lag_owed -= paid;
    __u64 share = ((paid >> 4) << 16) / ((stretch >> 4) + 1);
    return cpu - (((cpu < stretch ? cpu : stretch) * share) >> 16);
}

static __always_inline __u64 cpu_since(struct thread *thread, const struct reading *begin,
                                       __u64 now)
{
    __u64 on_cpu_clock = now - thread->waits.off_cpu;
    __u64 cpu = less(on_cpu_clock, begin->time - begin->waits.off_cpu);
    __u64 stretch = on_cpu_clock - thread->settled;
    thread->settled = on_cpu_clock;
    if (thread->lag_owed || now - thread->lag_checked > LAG_CHECK_NS)
        return less_stolen(thread, cpu, stretch, now);
    return cpu;
}

static __always_inline __u64 run_delay(const struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/*
 * A bit for each process that may be watched, by the low bits of its id. Every switch and fault on
 * the host asks, and this answers most of them for far less than a look at task storage.
 */
__u64 maybe_watched[FILTER_WORDS];

static __always_inline __u64 may_be_watched(__u32 process)
{
    return maybe_watched[process / 64 % FILTER_WORDS] >> process % 64 & 1;
}

static __always_inline struct thread *thread_if_watched(struct task_struct *task)
{
    return may_be_watched(task->tgid) ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

/* Gives how many there have been since this was last called. */
static __always_inline __u64 count_faults(struct thread *thread, const struct task_struct *task)
{
    __u64 before = thread->waits.faults;
    thread->waits.faults = task->min_flt + task->maj_flt;
    return thread->waits.faults - before;
}

static __always_inline void start_clocks(struct thread *thread, struct task_struct *task, __u64 now)
{
    __u32 process = task->tgid;
    __sync_fetch_and_or(&maybe_watched[process / 64 % FILTER_WORDS], 1ULL << process % 64);
    thread->left_at = task->on_cpu ? 0 : now;
    thread->settled = now;
    count_faults(thread, task);
    thread->run_delay = run_delay(task);
    thread->lag = now - task_cpu(task_address(task), now);
}

/* Set once a runtime with no probe at the start of its pauses is watched. */
bool keeps_logs;

static __always_inline void log_departure(struct thread *thread, __u64 now)
{
    thread->departed_at = now;
    if (!keeps_logs)
        return;
    struct reading *slot = &thread->departures[thread->switches++ % DEPARTURES];
    thread->forgotten = slot->time;
    *slot = read_clocks(thread, now);
    if (thread->switches % (DEPARTURES / 2) == 0)
        pin_pause_start(thread);
}

/* The scheduler adds the wait that ends now to its own count only after this tracepoint. */
static __always_inline __u64 time_queued(const struct thread *thread,
                                         const struct task_struct *task, __u64 now)
{
    if (!bpf_core_field_exists(task->sched_info.last_queued))
        return 0;
    __u64 since = task->sched_info.last_queued;
    return run_delay(task) - thread->run_delay + (since ? less(now - clock_offset, since) : 0);
}

/* A throttled task is waiting for a CPU, whether or not this kernel keeps it on a run queue. */
static __always_inline void arrive(struct thread *thread, const struct task_struct *task, __u64 now)
{
    __u64 away = now - thread->left_at;
    __u64 queued = time_queued(thread, task, now);
    if (queued > away || thread->left_throttled)
        queued = away;
    thread->waits.off_cpu += away;
    thread->waits.runqueue += queued;
    thread->waits.throttled += thread->left_throttled ? away : 0;
    thread->last_wait = queued;
    thread->arrived_at = now;
    thread->left_at = 0;
    join_crew(thread, now);
}

/* Only a task that could have run on is worth the two reads. */
static __always_inline bool is_throttled(const struct task_struct *task, bool is_runnable)
{
    if (!is_runnable || !bpf_core_field_exists(task->se.cfs_rq))
        return false;
    struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);
    return bpf_core_field_exists(queue->throttle_count) && BPF_CORE_READ(queue, throttle_count);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *previous = (struct task_struct *)arguments[1];
    struct task_struct *next = (struct task_struct *)arguments[2];
    if (!(may_be_watched(previous->tgid) | may_be_watched(next->tgid)) && clock_offset)
        return 0;
    struct thread *leaving = thread_if_watched(previous);
    struct thread *arriving = thread_if_watched(next);
    __u64 now = bpf_ktime_get_ns();
    if (perf_count)
        charge_perf(leaving);
    if (bpf_core_field_exists(next->se.cfs_rq) && now - clock_offset_at > CALIBRATION_NS) {
        clock_offset = now - BPF_CORE_READ(next, se.cfs_rq, rq, clock);
        clock_offset_at = now;
    }
    if (arriving && arriving->left_at)
        arrive(arriving, next, now);
    if (leaving) {
        bool is_preempted = arguments[0];
        bool is_awake = (__u32)arguments[3] == 0;
        leaving->left_throttled = is_throttled(previous, is_preempted || is_awake);
        leave_crew(leaving, count_faults(leaving, previous), now);
        leaving->run_delay = run_delay(previous);
        leaving->left_at = now;
        log_departure(leaving, now);
    }
    return 0;
}

/* Attached only with `keeps_logs`, since every fault on the host pays for it. */
SEC("raw_tp/page_fault_user")
int on_fault(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_if_watched(task);
    if (!thread)
        return 0;
    count_faults(thread, task);
    log_departure(thread, bpf_ktime_get_ns());
    return 0;
}
