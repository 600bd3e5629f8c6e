#include "trace/fleet/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/memory.h"

#define RETRY_NS (60 * NS_PER_S)

struct known_file *catalog__find(const struct catalog *catalog, const struct file_key *key)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (memcmp(&catalog->entries[i]->key, key, sizeof *key) == 0)
            return catalog->entries[i];
    return NULL;
}

bool catalog__knows(const struct catalog *catalog, const struct file_key *key)
{
    return catalog__find(catalog, key) || kernel__is_ignored(catalog->kernel, key);
}

void catalog__fail(struct catalog *catalog, const struct code *code, const char *cause)
{
    struct error problem;
    error__set(&problem, "not measuring %u (%s): %s", code->pid, code->command, cause);
    catalog->failures++;
    catalog->on_problem(problem.text);
}

/* An overlay or a subvolume shows other device and inode numbers than the kernel has. */
static bool is_file(const struct stat *file, const struct file_key *key)
{
    return S_ISREG(file->st_mode) && (uint64_t)file->st_size == key->size &&
           (uint64_t)file->st_mtim.tv_sec * NS_PER_S + (uint64_t)file->st_mtim.tv_nsec ==
               key->modified;
}

/* A process that is gone, or has moved on, leaves `is_denied` false. */
static struct image *open_image(struct images *images, const struct code *code, const char *path,
                                bool *is_denied)
{
    char mapping[64];
    char program[32];
    snprintf(mapping, sizeof mapping, "/proc/%u/map_files/%llx-%llx", code->pid, code->start,
             code->end);
    snprintf(program, sizeof program, "/proc/%u/exe", code->pid);
    const char *ways[] = {mapping, program, *path == '/' ? path : ""};
    struct image *image = NULL;
    for (size_t i = 0; !image && i < COUNT_OF(ways); i++) {
        /* What is examined must be what was checked, whatever the name comes to mean. */
        int handle = open(ways[i], O_PATH | O_CLOEXEC);
        struct stat file;
        char held[32];
        snprintf(held, sizeof held, "/proc/self/fd/%d", handle);
        bool is_it = handle >= 0 && fstat(handle, &file) == 0 && is_file(&file, &code->file) &&
                     (i == 0 || file.st_ino == code->file.inode);
        image = is_it ? images__get(images, held) : NULL;
        bool is_refused = (handle < 0 || (is_it && !image)) && (errno == EPERM || errno == EACCES);
        /* A link in /proc is refused too if its process is reaped at that moment. */
        *is_denied |= is_refused && (kill((pid_t)code->pid, 0) == 0 || errno != ESRCH);
        if (handle >= 0)
            close(handle);
    }
    return image;
}

static bool is_wanted(const struct catalog *catalog, const struct finding *finding)
{
    return finding && filter__passes_runtime(catalog->filter, finding->plan.runtime);
}

struct known_file *catalog__examine(struct catalog *catalog, const struct code *code,
                                    const char *path)
{
    struct known_file *entry = catalog__find(catalog, &code->file);
    if (entry || kernel__is_ignored(catalog->kernel, &code->file))
        return entry && entry->image ? entry : NULL;
    struct known_file found = {
        .key = code->file, .last_used = clock__now(), .images.isolated = true};
    bool is_denied = false;
    found.image = open_image(&found.images, code, path, &is_denied);
    if (!found.image && !is_denied)
        return NULL;
    bool has_runtime = false;
    for (size_t row = 0; found.image && row < RUNTIME_COUNT; row++)
        has_runtime |= is_wanted(catalog, found.image->findings[row]);
    if (!found.image) {
        catalog__fail(catalog, code,
                      "its code cannot be opened without CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and "
                      "CAP_CHECKPOINT_RESTORE; try sudo");
        found.retry_at = clock__now() + RETRY_NS;
    } else if (found.image->is_refused) {
        catalog__fail(catalog, code, found.image->problem);
    }
    if (found.image && !has_runtime) {
        kernel__ignore_file(catalog->kernel, &code->file);
        images__free(&found.images);
        return NULL;
    }
    entry = memory__zeroed(1, sizeof *entry);
    *entry = found;
    *APPEND(catalog->entries, catalog->count) = entry;
    return entry->image ? entry : NULL;
}

/*
 * Probes stay at their offsets when a file is overwritten in place, and would then break the new
 * program. A lease makes the writer wait until they are out.
 */
static bool lease(struct known_file *entry, struct error *error)
{
    entry->is_leased = fcntl(entry->image->fd, F_SETLEASE, F_RDLCK) == 0;
    return ((entry->is_leased || errno != EAGAIN) && !known_file__is_stale(entry)) ||
           error__set(error, "its file is being written; it is tried again in a minute");
}

static bool make_room(struct catalog *catalog, const struct known_file *wanting)
{
    struct known_file *oldest = NULL;
    for (size_t i = 0; i < catalog->count; i++) {
        struct known_file *entry = catalog->entries[i];
        if (entry != wanting && entry->is_probed && !entry->members &&
            (!oldest || entry->last_used < oldest->last_used))
            oldest = entry;
    }
    if (oldest)
        catalog__retire(catalog, oldest);
    return oldest != NULL;
}

/* With --pid, no other process gets a breakpoint. It is enough that one of those is alive. */
static bool attach(struct catalog *catalog, struct known_file *entry, struct finding *finding,
                   struct error *error)
{
    while (!kernel__install(catalog->kernel, &finding->plan, &finding->installed, error))
        if (!make_room(catalog, entry))
            return false;
    finding->is_installed = true;
    const struct filter *filter = catalog->filter;
    bool attached = false;
    for (size_t i = 0; i == 0 || i < filter->pid_count; i++) {
        struct probe_request request = {entry->image, finding, catalog->families,
                                        filter->pid_count ? filter->pids[i] : 0,
                                        finding->installed.plan};
        attached |= probes__attach(APPEND(entry->probes, entry->probe_count), catalog->kernel,
                                   &request, false, error);
    }
    return attached;
}

static void unprobe(struct catalog *catalog, struct known_file *entry)
{
    kernel__stop_enrolling(catalog->kernel, &entry->key, entry->image);
    for (size_t i = 0; i < entry->probe_count; i++)
        probes__detach(&entry->probes[i]);
    free(entry->probes);
    entry->probes = NULL;
    entry->probe_count = 0;
    for (size_t row = 0; row < RUNTIME_COUNT; row++) {
        struct finding *finding = entry->image->findings[row];
        if (!finding || !finding->is_installed)
            continue;
        kernel__uninstall(catalog->kernel, &finding->plan, &finding->installed);
        finding->is_installed = false;
    }
    if (entry->is_leased)
        fcntl(entry->image->fd, F_SETLEASE, F_UNLCK);
    entry->is_probed = entry->is_leased = false;
}

bool catalog__probe(struct catalog *catalog, struct known_file *entry, const struct code *code)
{
    if (entry->is_probed || entry->retry_at)
        return entry->is_probed;
    struct error error;
    bool probed = lease(entry, &error);
    for (size_t row = 0; probed && row < RUNTIME_COUNT; row++)
        if (is_wanted(catalog, entry->image->findings[row]))
            probed = attach(catalog, entry, entry->image->findings[row], &error);
    entry->is_probed =
        probed && kernel__enrol_mappers(catalog->kernel, &entry->key, entry->image, &error);
    if (!entry->is_probed) {
        unprobe(catalog, entry);
        catalog__fail(catalog, code, error.text);
        entry->retry_at = clock__now() + RETRY_NS;
    }
    return entry->is_probed;
}

size_t catalog__probed(const struct catalog *catalog)
{
    size_t count = 0;
    for (size_t i = 0; i < catalog->count; i++)
        count += catalog->entries[i]->is_probed;
    return count;
}

bool known_file__is_stale(const struct known_file *entry)
{
    if (entry->retry_at)
        return clock__now() >= entry->retry_at;
    struct stat file;
    return fstat(entry->image->fd, &file) != 0 || !is_file(&file, &entry->key) ||
           (entry->is_leased && fcntl(entry->image->fd, F_GETLEASE) != F_RDLCK) ||
           (entry->is_probed && file.st_nlink == 0 && !entry->members) ||
           (!entry->is_probed && clock__now() - entry->last_used > RETRY_NS);
}

static void free_entry(struct catalog *catalog, struct known_file *entry)
{
    if (entry->is_probed)
        unprobe(catalog, entry);
    images__free(&entry->images);
    free(entry);
}

void catalog__retire(struct catalog *catalog, struct known_file *entry)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->entries[i] == entry)
            catalog->entries[i] = catalog->entries[--catalog->count];
    free_entry(catalog, entry);
}

/* All of the links at once, so that their waits overlap. */
void catalog__free(struct catalog *catalog)
{
    struct probes all = {0};
    for (size_t i = 0; i < catalog->count; i++)
        for (size_t j = 0; j < catalog->entries[i]->probe_count; j++)
            for (struct probes *probes = &catalog->entries[i]->probes[j]; probes->link_count;)
                *APPEND(all.links, all.link_count) = probes->links[--probes->link_count];
    probes__detach(&all);
    for (size_t i = 0; i < catalog->count; i++)
        free_entry(catalog, catalog->entries[i]);
    free(catalog->entries);
}
