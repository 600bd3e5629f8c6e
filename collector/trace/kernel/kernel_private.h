/* What the files behind kernel.h and kernel_host.h share. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/members.h"
#include "trace/kernel/kernel.h"

/* clang-tidy takes it that no function of a system header frees, and sees a leak in the skeleton.
 */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s); /* NOLINT */
#include "rtscope.skel.h"

struct kernel {
    struct kernel_options options;
    struct rtscope_bpf *bpf;
    struct ring_buffer *news;
    struct ring_buffer *details;
    size_t read_bytes; /* of records, in this call */
    int site_program;
    bool multi;
    bool holds_rows;
    bool has_read_rows;
    struct rows held_rows; /* by serial */
    struct {
        bool plans[MAX_PLANS], sites[MAX_SITES], bounds[MAX_DISTRIBUTIONS];
    } taken;
};

/* Runs an iterator over one process, or with 0 over all. It writes items of `size`. */
bool kernel__iterate(struct bpf_program *program, pid_t pid, size_t size, struct listing *listing,
                     struct error *error);

static inline bool map__put(const struct bpf_map *map, const void *key, const void *value)
{
    return bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY) == 0;
}

static inline bool map__get(const struct bpf_map *map, const void *key, void *value)
{
    return bpf_map_lookup_elem(bpf_map__fd(map), key, value) == 0;
}

static inline void map__drop(const struct bpf_map *map, const void *key)
{
    bpf_map_delete_elem(bpf_map__fd(map), key);
}
