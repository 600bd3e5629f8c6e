/* OCaml, native or bytecode. Tells its versions apart; 4 and 5 have different collectors. */
#include <stdio.h>
#include <string.h>

#include "binary/symbols.h"
#include "runtimes/ocaml/runtime.h"

/* A native program need not state its version, so each is known by an export that it brought in. */
static const struct era {
    const char *symbol;
    const char *version;
    bool (*plan)(struct ocaml *); /* NULL if it is refused */
} eras[] = {
    {"caml_free_gc_stats", "5.4 or newer", NULL},
    {"caml_init_gc_stats", "5.3", ocaml5__plan},
    {"caml_compactions_count", "5.2", ocaml5__plan},
    {"caml_minor_collections_count", "5.1", ocaml5__plan},
    /* It counts a minor collection once for each domain, and has no global count to check. */
    {"caml_empty_minor_heaps_once", "5.0", NULL},
    {"Caml_state", "4", ocaml4__plan},
    {NULL, "4.09 or older", NULL},
};

static const struct era *era_of(const struct ocaml *ocaml)
{
    const struct era *era = eras;
    while (era->symbol && !ocaml__address(ocaml, era->symbol))
        era++;
    return era;
}

/* The bytecode runtime's own word, or else the era's. */
static const char *version_of(const struct binary *binary, bool is_bytecode, const struct era *era)
{
    static const char banner[] = "runtime, version ";
    uint64_t found = is_bytecode ? binary__find_text(binary, banner, UINT64_MAX) : 0;
    const char *stated = found ? binary__string(binary, found + strlen(banner)) : "";
    return *stated >= '0' && *stated <= '9' ? stated : era->version;
}

static bool read_version(const struct ocaml *ocaml, const struct era *era)
{
    const struct stock *stock = &ocaml->stock;
    bool is_bytecode = ocaml__address(ocaml, "caml_start_code");
    const char *text = version_of(stock->binary, is_bytecode, era);
    snprintf(stock->plan->version, NAME_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
    snprintf(stock->plan->variant, NAME_SIZE, "%s", is_bytecode ? "bytecode" : "native");
    return (era->plan && strncmp(text, era->version, strlen(era->version)) == 0) ||
           error__set(stock->error, "rtscope knows versions 4.10 to 4.14 and 5.1 to 5.3");
}

enum verdict ocaml__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!symbols__exported(binary, "caml_major_collection_slice").address)
        return VERDICT_ABSENT;
    struct ocaml ocaml = {.stock = stock__begin(binary, plan, error, "ocaml")};
    plan__add_kind(plan, "minor", false);
    plan__add_kind(plan, "major", true);
    plan__add_kind(plan, "forced", false);
    plan__add_kind(plan, "compaction", false);
    const struct era *era = era_of(&ocaml);
    bool planned = read_version(&ocaml, era) &&
                   survey__open(&ocaml.survey, binary, &(struct flow_options){0}, error) &&
                   era->plan(&ocaml);
    survey__close(&ocaml.survey);
    return stock__verdict(&ocaml.stock, "OCaml", planned);
}
