/* Names a process's cgroup, even after the process has gone, and the container that it stands for.
 */
#pragma once

#include <sys/types.h>

#include "model/snapshot.h"

/* `id` is the cgroup's in the unified hierarchy. The path is "" if it cannot be had. */
void cgroups__path(pid_t pid, uint64_t id, char path[CGROUP_SIZE]);
/* The short id of a Docker, containerd, CRI-O or Podman container, or an LXC name; else "". */
void cgroups__container(const char *path, char name[LABEL_SIZE]);
