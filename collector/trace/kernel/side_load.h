/*
 * The verifier spends as long on the program behind the sites as on all the others together, and
 * libbpf loads one after another. So that program is loaded on a thread, beside the rest.
 */
#pragma once

#include <stdbool.h>

/* Before opening an object whose program is in the section "site". `multi` is its attach type. */
void side_load__prepare(bool multi);
/* After loading the object, whether or not that worked. The program, or -1 and errno. */
int side_load__finish(void);
