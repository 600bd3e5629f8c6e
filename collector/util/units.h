/* Amounts as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Short enough to return by value, so that one printf can hold several. */
struct word {
    char text[32];
};

/* "5s", "1.5 min", "250ms"; a bare number is seconds. */
bool units__parse_duration(const char *text, uint64_t *ns);

/* These give "-" for UINT64_MAX and for NAN, which stand for unknown. */
struct word units__plain(uint64_t value);
struct word units__commas(uint64_t value);
struct word units__duration(uint64_t ns); /* "1.25 ms" */
struct word units__size(uint64_t bytes);  /* "3.40 MiB" */
struct word units__real(double value, int decimals, const char *suffix);
/* `value` over `unit`, which is a power of ten with at least `decimals` zeros. */
struct word units__fixed(uint64_t value, uint64_t unit, int decimals);
struct word units__seconds(uint64_t ns, int decimals, const char *suffix);
