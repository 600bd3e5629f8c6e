/* The options that several commands share, as children for their parsers. */
#pragma once

#include <argp.h>

#include "report/formats.h"

struct report_options {
    const char *output;
    const struct format *format;
    unsigned families;
    const char *trace;
};

/* Each fills a struct report_options. */
extern const struct argp options__report;      /* -o and --format */
extern const struct argp options__host_report; /* the same, for formats that need no records */
extern const struct argp options__measure;     /* the first, and --with */
extern const struct argp options__record;      /* those, --trace and --counters */

/* Prints one line, which points to --help, and exits. */
void options__fail(const struct argp_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3), noreturn));
/* A duration above zero, or it fails. */
uint64_t options__duration(const struct argp_state *state, const char *option, const char *text);
/* The families that a name in --with stands for; 0 if there is no such name. */
unsigned options__family(const char *name);
/* "2%" or "2", as 0.02; or it fails. */
double options__share(const struct argp_state *state, const char *option, const char *text);
/* For a command with exactly one argument, called `name` in messages. */
error_t options__sole_argument(int key, char *argument, const struct argp_state *state,
                               const char *name, const char **into);
