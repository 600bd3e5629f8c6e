#include "trace/kernel/perf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/memory.h"

static const struct counter {
    const char *name;
    uint32_t type;
    uint64_t config;
} known[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK}, /* the same, split by thread */
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
};

static const struct counter *asked[MAX_PERF_COUNTERS];
static uint32_t asked_count;
static uint64_t lacking; /* a bit for each */
static int request_program = -1;

bool perf__ask_for(const char *name, struct error *error)
{
    const struct counter *counter = known;
    while (counter < known + COUNT_OF(known) && strcasecmp(counter->name, name) != 0)
        counter++;
    if (counter == known + COUNT_OF(known)) {
        char names[400] = "";
        for (size_t i = 0, used = 0; i < COUNT_OF(known); i++)
            used += snprintf(names + used, sizeof names - used, " %s", known[i].name);
        return error__set(error, "there is no counter '%.40s'; choose from%s", name, names);
    }
    for (uint32_t i = 0; i < asked_count; i++)
        if (asked[i] == counter)
            return true;
    if (asked_count == MAX_PERF_COUNTERS)
        return error__set(error, "--counters takes at most %d counters", MAX_PERF_COUNTERS);
    asked[asked_count++] = counter;
    return true;
}

uint32_t perf__prepare(struct bpf_object *object)
{
    if (asked_count == 0)
        return 0;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "perf_events"),
                             asked_count * (uint32_t)libbpf_num_possible_cpus());
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_perf_request"), true);
    return asked_count;
}

/* Pinned, since a counter that took turns with others would have to be scaled, which is a guess. */
static bool open_on_every_cpu(int map, uint32_t index)
{
    struct perf_event_attr wanted = {.type = asked[index]->type,
                                     .size = sizeof wanted,
                                     .config = asked[index]->config,
                                     .pinned = 1};
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ENODEV && cpu > 0)
            continue; /* it is offline */
        if (fd < 0)
            return false;
        int status = bpf_map_update_elem(map, &(uint32_t){cpu * asked_count + index}, &fd, BPF_ANY);
        close(fd);
        if (status != 0)
            return false;
    }
    return true;
}

void perf__install(struct bpf_object *object)
{
    if (asked_count == 0)
        return;
    request_program = bpf_program__fd(bpf_object__find_program_by_name(object, "on_perf_request"));
    for (uint32_t i = 0; i < asked_count; i++) {
        if (open_on_every_cpu(bpf_object__find_map_fd_by_name(object, "perf_events"), i))
            continue;
        lacking |= 1ULL << i;
        if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
            notice("this host has no %s counter, as virtual machines often have none; software "
                   "ones, such as cpu-clock and page-faults, work anywhere",
                   asked[i]->name);
        else
            notice("cannot count %s: %s", asked[i]->name, strerror(errno));
    }
}

void perf__settle(void)
{
    for (int cpu = 0; request_program >= 0 && cpu < libbpf_num_possible_cpus(); cpu++) {
        LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        bpf_prog_test_run_opts(request_program, &options);
    }
}

/* A thread is known to be collecting only between probes of its own. */
static bool can_split(const struct plan *plan, const struct process *process)
{
    return is_known(process->figures.time.gc.cpu_ns) && plan__has(plan, EVENT_PAUSE_BEGIN, 0, 0) &&
           !plan__has(plan, EVENT_PAUSE_END, 0, SITE_CREW_CPU) &&
           !plan__has(plan, EVENT_PHASE_END, PHASE_CONCURRENT, SITE_NO_CPU);
}

void perf__to_process(const struct tally *tally, const struct plan *plan, struct process *process)
{
    for (uint32_t i = 0; i < asked_count; i++) {
        struct perf_counter *counter = APPEND(process->perf_counters, process->perf_counter_count);
        snprintf(counter->name, LABEL_SIZE, "%s", asked[i]->name);
        bool is_read = !((lacking | tally->perf_unread) >> i & 1);
        counter->total = is_read ? tally->perf[0][i] + tally->perf[1][i] : UNKNOWN;
        counter->gc = is_read && can_split(plan, process) ? tally->perf[1][i] : UNKNOWN;
        counter->mutator = figure__less(counter->total, counter->gc);
    }
}
