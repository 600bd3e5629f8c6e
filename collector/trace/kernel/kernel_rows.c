/* Reads the map of rows. */
#include <errno.h>
#include <stdlib.h>

#include "trace/kernel/kernel_private.h"
#include "util/memory.h"

/* In batches, which go bucket by bucket and so are not upset by rows that come and go meanwhile. */
static struct rows read_map_of_rows(struct kernel *kernel, const uint32_t *only_serial)
{
    enum { BATCH = 128 };
    struct rows rows = {0};
    struct row_key keys[BATCH];
    struct row values[BATCH];
    uint32_t position;
    for (int status = 0, round = 0; status == 0; round++) {
        uint32_t count = BATCH;
        status = bpf_map_lookup_batch(bpf_map__fd(kernel->bpf->maps.rows), round ? &position : NULL,
                                      &position, keys, values, &count, NULL);
        for (uint32_t i = 0; (status == 0 || status == -ENOENT) && i < count; i++)
            if (!only_serial || keys[i].serial == *only_serial)
                *APPEND(rows.items, rows.count) = (struct kept_row){keys[i], values[i]};
    }
    return rows;
}

static int by_serial(const void *left, const void *right)
{
    uint32_t a = ((const struct kept_row *)left)->key.serial;
    uint32_t b = ((const struct kept_row *)right)->key.serial;
    return (a > b) - (a < b);
}

struct rows kernel__read_rows(struct kernel *kernel, uint32_t serial)
{
    if (!kernel->holds_rows)
        return read_map_of_rows(kernel, &serial);
    struct rows *all = &kernel->held_rows;
    if (!kernel->has_read_rows) {
        *all = read_map_of_rows(kernel, NULL);
        if (all->items)
            qsort(all->items, all->count, sizeof *all->items, by_serial);
        kernel->has_read_rows = true;
    }
    struct rows rows = {0};
    const struct kept_row *kept = all->items
                                      ? bsearch(&(struct kept_row){.key.serial = serial},
                                                all->items, all->count, sizeof *kept, by_serial)
                                      : NULL;
    while (kept && kept > all->items && kept[-1].key.serial == serial)
        kept--;
    for (; kept && kept < all->items + all->count && kept->key.serial == serial; kept++)
        *APPEND(rows.items, rows.count) = *kept;
    return rows;
}

void kernel__hold_rows(struct kernel *kernel, bool hold)
{
    free(kernel->held_rows.items);
    kernel->held_rows = (struct rows){0};
    kernel->has_read_rows = false;
    kernel->holds_rows = hold;
}

void kernel__drop_rows(struct kernel *kernel, const struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        map__drop(kernel->bpf->maps.rows, &rows->items[i].key);
}
