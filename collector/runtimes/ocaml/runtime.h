/*
 * What the plans for OCaml 4 and OCaml 5 share. Both put frequent probes on branches where they
 * can: to emulate a call or a push, the kernel must also write to the stack, which costs 0.1 us.
 */
#pragma once

#include "binary/survey.h"
#include "runtimes/stock.h"

enum { KIND_MINOR, KIND_MAJOR, KIND_FORCED, KIND_COMPACTION };
enum { WORD = 8 };

struct ocaml {
    struct stock stock;
    struct survey survey;
};

/* The address of an exported symbol, or 0. */
uint64_t ocaml__address(const struct ocaml *ocaml, const char *name);
/* The flow of an exported function, or NULL. */
const struct flow *ocaml__flow(struct ocaml *ocaml, const char *name);

/* Makes each call of a function a pause from `from` on, unless it is inside another. */
bool ocaml__plan_pause(const struct ocaml *ocaml, const char *name, const struct flow *flow,
                       uint64_t from, unsigned kind, struct site end);
/* The same for caml_finish_major_cycle, which Gc.full_major and the like call. */
bool ocaml__plan_forced(struct ocaml *ocaml, struct site end);
/* Adds a site that is hit exactly when the instruction at `address` runs. */
bool ocaml__add_twin(const struct ocaml *ocaml, const char *name, const struct flow *flow,
                     uint64_t address, struct site model);

bool ocaml4__plan(struct ocaml *ocaml);
bool ocaml5__plan(struct ocaml *ocaml);
