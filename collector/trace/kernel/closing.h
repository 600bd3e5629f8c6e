/*
 * Closing a probe's link waits out an RCU grace period, which takes longer than many programs run.
 * Here the waits overlap, and are kept out of the way where nothing depends on them.
 */
#pragma once

#include <stddef.h>

/* Returns once they are closed. */
void closing__now(const int *links, size_t count);
/* Starts to close them, and returns. */
void closing__soon(const int *links, size_t count);
/* Keeps it until there is a batch. */
void closing__sometime(int link);
/* Leaves those that are kept for the kernel to close, so that rtscope can exit at once. */
void closing__hand_over(void);
