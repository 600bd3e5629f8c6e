/* A command that has been forked but waits to exec, so that it can be watched from its start. */
#pragma once

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "trace/process/images.h"

struct launch {
    pid_t pid;
    int gate;   /* if every copy closes before the release, the command exits without having run */
    int status; /* as wait() gives it, once follow__command has seen the exit as tracer or parent */
};

/* Whether sudo started rtscope, and for whom. */
bool launch__invoking_user(uid_t *user, gid_t *group);
/* The file that execvp would choose. */
bool launch__locate(const char *program, char path[PATH_MAX]);
/* False if the program is damaged, or has a runtime that cannot be measured. */
bool launch__check(const char *program, struct images *images, struct error *error);
/* The command runs with `mask` as its signal mask, and under sudo as the invoking user. */
bool launch__prepare(struct launch *launch, char *const *command, const sigset_t *mask,
                     struct error *error);
void launch__release(struct launch *launch);
