#include "trace/kernel/side_load.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/kernel/uprobe_multi.h"
#include "trace/kernel/warm_up.h"
#include "util/memory.h"

enum { LOG_SIZE = 1 << 20 };

static struct {
    bool multi;
    bool started;
    pthread_t thread;
    struct bpf_insn *instructions;
    size_t count;
    struct bpf_prog_load_opts options;
    void *functions;
    int result;
} job;

static void *copy(const void *bytes, size_t size)
{
    return memcpy(memory__zeroed(size, 1), bytes, size);
}

static void *load(void *unused)
{
    char *log = getenv("RTSCOPE_DEBUG") ? memory__zeroed(LOG_SIZE, 1) : NULL;
    job.options.log_buf = log;
    job.options.log_size = log ? LOG_SIZE : 0;
    job.result = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "on_site", "Dual MIT/GPL", job.instructions,
                               job.count, &job.options);
    if (log)
        fputs(log, stderr);
    free(log);
    return unused;
}

/* libbpf calls this with the program relocated, and then loads whatever is left in its place. */
static int take_over(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    (void)cookie;
    job.count = bpf_program__insn_cnt(program);
    job.instructions = copy(bpf_program__insns(program), job.count * sizeof *job.instructions);
    job.functions =
        copy(options->func_info, (size_t)options->func_info_cnt * options->func_info_rec_size);
    job.options = (struct bpf_prog_load_opts){.sz = sizeof job.options,
                                              .expected_attach_type = job.multi ? UPROBE_MULTI : 0,
                                              .prog_btf_fd = options->prog_btf_fd,
                                              .func_info = job.functions,
                                              .func_info_cnt = options->func_info_cnt,
                                              .func_info_rec_size = options->func_info_rec_size};
    if (job.multi)
        warm_up__start();
    job.started = pthread_create(&job.thread, NULL, load, NULL) == 0;
    if (!job.started)
        load(NULL);
    options->prog_btf_fd = options->func_info_cnt = options->line_info_cnt = 0;
    options->func_info = options->line_info = NULL;
    return bpf_program__set_insns(program, (struct bpf_insn[])RETURN_ZERO, 2);
}

void side_load__prepare(bool multi)
{
    static bool registered;
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = take_over);
    if (!registered)
        registered = libbpf_register_prog_handler("site", BPF_PROG_TYPE_KPROBE, 0, &options) >= 0;
    job.multi = multi;
    job.result = -ENOENT;
}

int side_load__finish(void)
{
    if (job.started)
        pthread_join(job.thread, NULL);
    free(job.instructions);
    free(job.functions);
    int result = job.result;
    memset(&job, 0, sizeof job);
    errno = result < 0 ? -result : errno;
    return result < 0 ? -1 : result;
}
