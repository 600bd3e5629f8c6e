#include "trace/process/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/memory.h"
#include "util/text.h"

enum { FILEID_KERNFS = 0xfe, CONTAINER_ID_DIGITS = 64, SHORT_ID_DIGITS = 12 };

/* The id of a cgroup is also its file handle, which needs CAP_DAC_READ_SEARCH. */
static bool path_by_id(uint64_t id, char path[CGROUP_SIZE])
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    union {
        struct file_handle head;
        char room[sizeof(struct file_handle) + sizeof id];
    } handle = {.head = {.handle_bytes = sizeof id, .handle_type = FILEID_KERNFS}};
    memcpy(handle.room + sizeof handle.head, &id, sizeof id);
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        struct statfs filesystem;
        if (statfs(mounts[i], &filesystem) != 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC)
            continue;
        int mount = open(mounts[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        int cgroup = open_by_handle_at(mount, &handle.head, O_PATH | O_CLOEXEC);
        char link[32];
        char target[PATH_MAX] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", cgroup);
        size_t length = strlen(mounts[i]);
        bool found = readlink(link, target, sizeof target - 1) > 0 &&
                     strncmp(target, mounts[i], length) == 0;
        if (found)
            text__escape(path, CGROUP_SIZE, target[length] ? target + length : "/");
        close(cgroup);
        close(mount);
        return found;
    }
    return false;
}

/* The unified hierarchy's path, unless only an older one has put the process anywhere. */
static void path_by_pid(pid_t pid, char path[CGROUP_SIZE])
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%d/cgroup", pid);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *start = strstr(line, ":/");
        bool is_unified = strncmp(line, "0::", 3) == 0;
        bool is_telling = is_unified || strstr(line, ":name=systemd:") || strstr(line, ":cpu,") ||
                          strstr(line, ":cpu:");
        if (start && is_telling && (!*path || (start[2] && (is_unified || !path[1]))))
            text__escape(path, CGROUP_SIZE, start + 1);
    }
    if (file)
        fclose(file);
}

void cgroups__path(pid_t pid, uint64_t id, char path[CGROUP_SIZE])
{
    *path = '\0';
    if (!path_by_id(id, path) || !path[1])
        path_by_pid(pid, path);
}

void cgroups__container(const char *path, char name[LABEL_SIZE])
{
    static const char lxc[] = "/lxc.payload.";
    const char *named = strstr(path, lxc);
    named = named ? named + strlen(lxc) : "";
    char whole[CGROUP_SIZE];
    snprintf(whole, sizeof whole, "%.*s", (int)strcspn(named, "/"), named);
    text__escape(name, LABEL_SIZE, whole);
    for (const char *at = path; *at;) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits == CONTAINER_ID_DIGITS)
            snprintf(name, LABEL_SIZE, "%.*s", SHORT_ID_DIGITS, at);
        at += digits ? digits : 1;
    }
}
