/*
 * Follows a command and its descendants, with ptrace as a brake and nothing more: a thread waits
 * at fork, exec and the mapping of a library until its probes are in. The kernel releases a
 * tracee when its tracer dies, which no SIGSTOP could promise.
 */
#pragma once

#include "trace/watch/launch.h"
#include "trace/watch/watch.h"

/* A process sends the follower this signal, with another's number, to have that one passed on. */
#define FOLLOW_RELAY_SIGNAL SIGRTMIN

/* Lets the command go and returns once it has exited. The caller must block all signals first. */
bool follow__command(struct watch *watch, struct launch *launch, struct error *error);
