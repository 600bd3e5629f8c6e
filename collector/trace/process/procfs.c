#include "trace/process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1024, CHUNKS = 8 };

/* A runtime's gauges lie close together, so one reading of them keeps the chunks that it has had.
 */
static struct {
    size_t count;
    uint64_t addresses[CHUNKS];
    _Alignas(uint64_t) char bytes[CHUNKS][CHUNK_SIZE];
} chunks;

static bool read_memory(pid_t pid, void *into, size_t size, uint64_t address)
{
    struct iovec local = {into, size};
    struct iovec remote = {(void *)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool target__read(__u32 pid, void *into, size_t size, uint64_t address)
{
    uint64_t within = address % CHUNK_SIZE;
    size_t slot = 0;
    while (slot < chunks.count && chunks.addresses[slot] != address - within)
        slot++;
    if (slot == CHUNKS || within + size > CHUNK_SIZE)
        return read_memory((pid_t)pid, into, size, address);
    if (slot == chunks.count) {
        if (!read_memory((pid_t)pid, chunks.bytes[slot], CHUNK_SIZE, address - within))
            return false;
        chunks.addresses[chunks.count++] = address - within;
    }
    memcpy(into, chunks.bytes[slot] + within, size);
    return true;
}

#define target__repeat(count, step, context)                                                       \
    for (__u32 index = 0; index < (count) && !(step)(index, (context));)                           \
    index++
#include "bpf/gauge.h"

static FILE *open_entry(pid_t pid, const char *entry)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    return fopen(path, "re");
}

bool procfs__parse_pid(const char *text, pid_t *pid, struct error *error)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    if (rest == text || rest[strspn(rest, " \t\r\n")] || number <= 0 || number > INT_MAX)
        return error__set(error, "'%s' is not a PID; give one process's number, as pgrep prints it",
                          text);
    *pid = (pid_t)number;
    FILE *status = open_entry(*pid, "status");
    if (!status)
        return error__set(error, "no such process: %d; find the PID with pgrep or ps", *pid);
    long leader = number;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "Tgid:", 5) == 0)
            leader = strtol(line + 5, NULL, 10);
    fclose(status);
    return leader == number ||
           error__set(error, "%ld is a thread; give the PID of its process, %ld", number, leader);
}

/* A thread that has exited has no memory, though its process lives on under its number. */
static bool has_memory(pid_t thread)
{
    char byte;
    return read_memory(thread, &byte, 1, 0) || errno != ESRCH;
}

pid_t procfs__last_thread(pid_t pid, bool (*test)(pid_t thread))
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    pid_t found = 0;
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        found = thread > 0 && test(thread) ? thread : found;
    }
    if (threads)
        closedir(threads);
    return found;
}

pid_t procfs__live_thread(pid_t pid)
{
    return has_memory(pid) ? pid : procfs__last_thread(pid, has_memory);
}

const char *procfs__describe(pid_t pid, char *buffer, size_t size)
{
    char name[COMMAND_SIZE + 1];
    FILE *file = open_entry(pid, "comm");
    size_t length = file ? fread(name, 1, sizeof name, file) : 0;
    if (file)
        fclose(file);
    snprintf(buffer, size, length ? "%d (%.*s)" : "%d", pid, (int)length - 1, name);
    return buffer;
}

struct image *procfs__image(pid_t pid, struct images *images, const char *entry)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    return images__get(images, path);
}

/* map_files gives the very file, even once replaced, but only to CAP_CHECKPOINT_RESTORE. */
static struct image *mapped_image(pid_t pid, struct images *images, uint64_t start, uint64_t end,
                                  uint64_t inode, const char *name)
{
    char entry[PATH_MAX + 16];
    snprintf(entry, sizeof entry, "map_files/%" PRIx64 "-%" PRIx64, start, end);
    struct image *image = procfs__image(pid, images, entry);
    if (image || (errno != EPERM && errno != EACCES))
        return image;
    bool is_unreadable = errno == EACCES;
    snprintf(entry, sizeof entry, "root%s", name);
    image = procfs__image(pid, images, entry);
    is_unreadable |= !image && errno == EACCES;
    if (!image || image->identity.st_ino != inode)
        image = procfs__image(pid, images, "exe");
    if (image && image->identity.st_ino == inode)
        return image;
    images->missing_capability = is_unreadable ? "CAP_DAC_READ_SEARCH" : "CAP_CHECKPOINT_RESTORE";
    return NULL;
}

/* CAP_PERFMON is enough to list the mappings of such a process, but not to reach their files. */
static bool is_anothers(pid_t pid)
{
    char path[32];
    char first;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return readlink(path, &first, 1) < 0 && errno == EACCES;
}

bool procfs__each_image(pid_t pid, struct images *images,
                        void (*visit)(const struct mapping *, void *), void *context,
                        struct error *error)
{
    pid = procfs__live_thread(pid);
    if (is_anothers(pid))
        return error__set(error, "it is another user's, which needs CAP_SYS_PTRACE; try sudo");
    FILE *maps = open_entry(pid, "maps");
    if (!maps)
        return error__set(error, "it has exited");
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        /* START-END rwxp OFFSET DEVICE INODE NAME */
        char *at = line;
        uint64_t start = strtoull(at, &at, 16);
        uint64_t end = strtoull(at + 1, &at, 16);
        bool is_code = at[3] == 'x';
        uint64_t offset = strtoull(at + 5, &at, 16);
        uint64_t inode = strtoull(strchr(at + 1, ' '), &at, 10);
        if (!is_code || inode == 0)
            continue;
        at[strcspn(at, "\n")] = '\0';
        struct mapping mapping = {.name = at + strspn(at, " "), .file_start = start - offset};
        mapping.image = mapped_image(pid, images, start, end, inode, mapping.name);
        if (mapping.image)
            visit(&mapping, context);
    }
    free(line);
    fclose(maps);
    return true;
}

void procfs__read_gauges(pid_t pid, const struct gauges *gauges, uint64_t bias,
                         __u64 values[GAUGES])
{
    chunks.count = 0;
    pid = procfs__live_thread(pid);
    values[GAUGE_CAPABILITIES] = UNKNOWN;
    for (size_t i = 0; i < GAUGES; i++)
        values[i] = gauge__read((__u32)pid, &gauges->of[i], bias, values[GAUGE_CAPABILITIES]);
}
