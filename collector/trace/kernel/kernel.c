#include "trace/kernel/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/runtimes.h"
#include "trace/kernel/closing.h"
#include "trace/kernel/host.h"
#include "trace/kernel/kernel_private.h"
#include "trace/kernel/perf.h"
#include "trace/kernel/side_load.h"
#include "trace/kernel/uprobe_multi.h"
#include "trace/kernel/warm_up.h"
#include "util/memory.h"

enum { DETAIL_RING_BYTES = 16 << 20, HINT_RING_BYTES = 1 << 20, LEAST_RING_BYTES = 4096 };

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("RTSCOPE_DEBUG") ? vfprintf(stderr, format, arguments)
                                                            : 0;
}

static int pass_news(void *context, void *item, size_t size)
{
    (void)size;
    const struct kernel_options *options = context;
    options->on_news(options->context, item);
    return 0;
}

/* libbpf reads until it has caught up, which a busy target could put off for good. */
static int pass_detail(void *context, void *detail, size_t size)
{
    struct kernel *kernel = context;
    if (size == sizeof(struct moment))
        kernel->options.on_moment(kernel->options.context, detail);
    else
        kernel->options.on_detail(kernel->options.context, detail);
    kernel->read_bytes += size;
    return kernel->read_bytes < DETAIL_RING_BYTES ? 0 : -1;
}

static bool load_failed(struct error *error, const char *step)
{
    if (errno == EPERM)
        return error__set(error,
                          "the kernel does not let this process %s BPF programs; run as root "
                          "outside any user namespace, and with kernel lockdown off",
                          step);
    return error__set(error,
                      "cannot %s the BPF programs (%s): they need Linux 6.1 or later with "
                      "uprobes; set RTSCOPE_DEBUG=1 for the kernel's log",
                      step, strerror(errno));
}

bool kernel__watch_io_uring(struct kernel *kernel, struct error *error)
{
    struct rtscope_bpf *bpf = kernel->bpf;
    if (bpf->links.on_io_enter)
        return true;
    /* The tracepoint was renamed in Linux 6.4. */
    struct bpf_link **submit = &bpf->links.on_io_submit;
    for (int old = 0; old <= 1 && !*submit; old++)
        *submit = bpf_program__attach_raw_tracepoint(
            bpf->progs.on_io_submit, old ? "io_uring_submit_sqe" : "io_uring_submit_req");
    return (*submit && (bpf->links.on_io_create = bpf_program__attach(bpf->progs.on_io_create)) &&
            (bpf->links.on_io_complete = bpf_program__attach(bpf->progs.on_io_complete)) &&
            (bpf->links.on_io_enter = bpf_program__attach(bpf->progs.on_io_enter))) ||
           load_failed(error, "attach");
}

bool kernel__keep_logs(struct kernel *kernel, struct error *error)
{
    struct rtscope_bpf *bpf = kernel->bpf;
    bpf->bss->keeps_logs = true;
    return kernel->options.host_limit || bpf->links.on_fault ||
           (bpf->links.on_fault = bpf_program__attach(bpf->progs.on_fault)) ||
           load_failed(error, "attach");
}

static void choose_scope(struct rtscope_bpf *bpf, uint32_t host_limit)
{
    struct bpf_program *pairs[][2] = {{bpf->progs.on_site, bpf->progs.on_host_site},
                                      {bpf->progs.on_fork, bpf->progs.on_host_fork},
                                      {bpf->progs.on_switch, bpf->progs.on_host_switch},
                                      {bpf->progs.on_exec, bpf->progs.on_host_exec},
                                      {bpf->progs.on_exit, bpf->progs.on_host_exit},
                                      {bpf->progs.on_mapping, bpf->progs.on_host_mapping}};
    struct bpf_map *maps[] = {bpf->maps.probed_files, bpf->maps.templates, bpf->maps.members};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        bpf_map__set_autocreate(maps[i], host_limit > 0);
    if (!host_limit)
        return;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        bpf_program__set_autoload(pairs[i][0], false);
        bpf_program__set_autoload(pairs[i][1], true);
    }
    struct bpf_program *iterators[] = {bpf->progs.on_survey, bpf->progs.on_roll_call};
    for (size_t i = 0; i < COUNT_OF(iterators); i++) {
        bpf_program__set_autoload(iterators[i], true);
        bpf_program__set_autoattach(iterators[i], false);
    }
    /* It would slow every page fault on the host, for as long as the collector runs. */
    bpf_program__set_autoload(bpf->progs.on_fault, false);
    /* The kernel opens windows by itself here, so nothing would ask in time. */
    bpf->bss->keeps_logs = true;
    bpf_map__set_max_entries(bpf->maps.tallies, host_limit);
    bpf_map__set_max_entries(bpf->maps.news, HINT_RING_BYTES);
    bpf_map__set_max_entries(bpf->maps.details, LEAST_RING_BYTES);
}

static bool load(struct kernel *kernel, struct error *error)
{
    kernel->multi = !kernel->options.perf_only && host__has_uprobe_multi();
    if (!kernel->multi && !host__allows_uprobe_events(error))
        return false;
    side_load__prepare(kernel->multi);
    struct rtscope_bpf *bpf = kernel->bpf = rtscope_bpf__open();
    if (!bpf)
        return load_failed(error, "open");
    bpf->rodata->settings = (struct settings){.start_keeper = RUNTIME_GHC,
                                              .io_uring = RUNTIME_IO_URING,
                                              .descendants = kernel->options.descendants,
                                              .follows_switches = !kernel->options.spares_switches};
    if (kernel->options.many_records)
        bpf_map__set_max_entries(bpf->maps.details, DETAIL_RING_BYTES);
    choose_scope(bpf, kernel->options.host_limit);
    if (kernel->options.spares_switches) {
        bpf_program__set_autoload(bpf->progs.on_host_switch, false);
        bpf_program__set_autoload(bpf->progs.on_timer, true);
    }
    if (kernel->multi) {
        bpf_program__set_expected_attach_type(bpf->progs.on_host_site, UPROBE_MULTI);
        bpf_program__set_expected_attach_type(bpf->progs.on_count, UPROBE_MULTI);
        bpf_program__set_expected_attach_type(bpf->progs.on_spawn, UPROBE_MULTI);
    }
    bpf_program__set_autoload(bpf->progs.on_spawn, kernel->options.descendants);
    bpf_program__set_autoattach(bpf->progs.on_request, false);
    bpf_program__set_autoattach(bpf->progs.on_fault, false);
    struct bpf_program *io[] = {bpf->progs.on_io_submit, bpf->progs.on_io_complete,
                                bpf->progs.on_io_create, bpf->progs.on_io_enter};
    for (size_t i = 0; i < COUNT_OF(io); i++) {
        bpf_program__set_autoload(io[i], kernel->options.io_uring);
        bpf_program__set_autoattach(io[i], false);
    }
    bpf->rodata->perf_count = perf__prepare(bpf->obj);
    int status = rtscope_bpf__load(bpf);
    kernel->site_program = side_load__finish();
    errno = status ? -status : errno;
    if (status != 0 || (kernel->site_program < 0 && !kernel->options.host_limit))
        return load_failed(error, "load");
    perf__install(bpf->obj);
    if (rtscope_bpf__attach(bpf) != 0)
        return load_failed(error, "attach");
    int ring = bpf_map__fd(bpf->maps.news);
    kernel->news =
        kernel->options.host_limit
            ? ring_buffer__new(ring, kernel->options.on_hint, kernel->options.context, NULL)
            : ring_buffer__new(ring, pass_news, &kernel->options, NULL);
    return kernel->news || load_failed(error, "listen to");
}

bool kernel__listen_for_records(struct kernel *kernel, struct error *error)
{
    if (!kernel->details)
        kernel->details =
            ring_buffer__new(bpf_map__fd(kernel->bpf->maps.details), pass_detail, kernel, NULL);
    return kernel->details || load_failed(error, "listen to");
}

struct kernel *kernel__open(const struct kernel_options *options, struct error *error)
{
    if (!host__has_privileges(error) || !host__has_btf(error) || !host__has_proc(error))
        return NULL;
    libbpf_set_print(print_if_debugging);
    struct kernel *kernel = memory__zeroed(1, sizeof *kernel);
    kernel->options = *options;
    if (load(kernel, error))
        return kernel;
    kernel__close(kernel);
    return NULL;
}

void kernel__close(struct kernel *kernel)
{
    if (!kernel)
        return;
    warm_up__finish();
    closing__hand_over();
    ring_buffer__free(kernel->news);
    ring_buffer__free(kernel->details);
    if (kernel->site_program > 0)
        close(kernel->site_program);
    rtscope_bpf__destroy(kernel->bpf);
    free(kernel);
}

int kernel__site_program(const struct kernel *kernel, bool hot)
{
    __auto_type programs = &kernel->bpf->progs;
    if (hot)
        return bpf_program__fd(programs->on_count);
    return kernel->options.host_limit ? bpf_program__fd(programs->on_host_site)
                                      : kernel->site_program;
}

int kernel__spawn_program(const struct kernel *kernel)
{
    return bpf_program__fd(kernel->bpf->progs.on_spawn);
}

bool kernel__uses_multi(const struct kernel *kernel)
{
    return kernel->multi;
}

bool kernel__iterate(struct bpf_program *program, pid_t pid, size_t size, struct listing *listing,
                     struct error *error)
{
    enum { LEAST_ITEMS = 4 };
    union bpf_iter_link_info scope = {.task.pid = (uint32_t)pid};
    LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &scope, .link_info_len = sizeof scope);
    struct bpf_link *link = bpf_program__attach_iter(program, &options);
    int tasks = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    *listing = (struct listing){0};
    if (tasks < 0) {
        load_failed(error, "run");
        bpf_link__destroy(link);
        return false;
    }
    size_t used = 0;
    for (size_t room = 0;;) {
        if (used == room) {
            room = room ? 2 * room : LEAST_ITEMS * size;
            listing->items = memory__check(realloc(listing->items, room));
        }
        ssize_t got = read(tasks, (char *)listing->items + used, room - used);
        /* The kernel gives up for a moment after a million objects with nothing to show. */
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            break;
        used += got > 0 ? (size_t)got : 0;
    }
    listing->count = used / size;
    close(tasks);
    bpf_link__destroy(link);
    return true;
}

bool kernel__sight(struct kernel *kernel, pid_t pid, struct news *sighting, struct error *error)
{
    struct listing seen;
    if (!kernel__iterate(kernel->bpf->progs.on_request, pid, sizeof *sighting, &seen, error))
        return false;
    if (seen.count > 0)
        *sighting = ((struct news *)seen.items)[seen.count - 1];
    free(seen.items);
    return seen.count > 0 || error__set(error, "it has exited");
}

/* A full map is emptied. Each file that is still in use is then examined once more. */
void kernel__ignore_file(struct kernel *kernel, const struct file_key *file)
{
    struct bpf_map *map = kernel->bpf->maps.plain_files;
    if (map__put(map, file, &(uint8_t){1}) || errno != E2BIG)
        return;
    struct file_key old;
    for (int end = bpf_map_get_next_key(bpf_map__fd(map), NULL, &old); !end;) {
        struct file_key dropped = old;
        end = bpf_map_get_next_key(bpf_map__fd(map), &dropped, &old);
        map__drop(map, &dropped);
    }
    map__put(map, file, &(uint8_t){1});
}

bool kernel__put_tally(struct kernel *kernel, const struct tally_key *key,
                       const struct tally *tally, struct error *error)
{
    perf__settle();
    if (map__put(kernel->bpf->maps.tallies, key, tally))
        return true;
    if (errno == E2BIG)
        return error__set(error, "past the limit of %u processes at once",
                          bpf_map__max_entries(kernel->bpf->maps.tallies));
    return error__set(error, "the kernel has no room for its figures: %s", strerror(errno));
}

bool kernel__get_tally(struct kernel *kernel, const struct tally_key *key, struct tally *tally)
{
    perf__settle();
    return map__get(kernel->bpf->maps.tallies, key, tally);
}

void kernel__drop_tally(struct kernel *kernel, const struct tally_key *key)
{
    map__drop(kernel->bpf->maps.tallies, key);
}

void kernel__poll_fds(const struct kernel *kernel, struct pollfd fds[KERNEL_POLL_FDS])
{
    fds[0] = (struct pollfd){.fd = bpf_map__fd(kernel->bpf->maps.news), .events = POLLIN};
    /* Through epoll, which waits for a wake-up; poll() on the map is ready at the first record. */
    fds[1] = (struct pollfd){.fd = kernel->details ? ring_buffer__epoll_fd(kernel->details) : -1,
                             .events = POLLIN};
}

void kernel__read_news(struct kernel *kernel)
{
    ring_buffer__consume(kernel->news);
}

void kernel__read_details(struct kernel *kernel)
{
    kernel->read_bytes = 0;
    if (kernel->details)
        ring_buffer__consume(kernel->details);
}

uint64_t kernel__lost(const struct kernel *kernel)
{
    return kernel->bpf->bss->lost_news + kernel->bpf->bss->lost_moments +
           kernel__lost_counts(kernel);
}

uint64_t kernel__lost_counts(const struct kernel *kernel)
{
    return kernel->bpf->bss->lost_counts;
}
