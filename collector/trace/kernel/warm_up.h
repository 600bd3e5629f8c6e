/*
 * The first probe on a host that has had none for a moment waits out an RCU grace period, of 10 ms
 * or more, to hold off forks. A probe on a file that nobody maps starts that wait early.
 */
#pragma once

void warm_up__start(void);
/* Before the links are handed over. */
void warm_up__finish(void);
