/* What an adapter found in one ELF file. */
#pragma once

#include "binary/flow.h"
#include "binary/notes.h"
#include "bpf/tally.h"

enum { PLAN_MAX_SITES = 2048, PLAN_MAX_GAPS = 8, PLAN_MAX_METRICS = 512, NAME_SIZE = 64 };

/* Sites that cost more are attached only on request. */
enum family {
    FAMILY_BASIC = 1 << 0,
    FAMILY_COLLECTIONS = 1 << 1, /* a record of each collection */
    FAMILY_STARTS = 1 << 2,      /* a probe at the start of a pause, where the end tells its time */
    FAMILY_TIMELINE = 1 << 3,    /* a record of each span and phase too */
    FAMILY_SCHED = 1 << 4,
    FAMILY_IO = 1 << 5,
    FAMILY_COUNTERS = 1 << 6,
    FAMILY_SPINS = 1 << 7,  /* wanted wherever FAMILY_BASIC is */
    FAMILY_CAUSES = 1 << 8, /* no sites, but every context switch; only a host goes without */
    /* These can fire millions of times a second. Their events must be ones that update a row. */
    FAMILIES_HOT = FAMILY_SCHED | FAMILY_IO | FAMILY_COUNTERS | FAMILY_SPINS,
};

struct planned_site {
    char name[NAME_SIZE];
    uint64_t file_offset;
    uint64_t semaphore_offset; /* 0 if it has none */
    bool has_long_nop;         /* just after it, which some kernels can probe without a trap */
    enum family family;
    struct site site;
};

/* A figure of the runtime's own. It has the row ROW_METRICS plus its index. */
struct declaration {
    char name[NAME_SIZE];
    char label[2 * NAME_SIZE];
    char unit[8];
    enum event event; /* that updates it; EVENT_SPAN_BEGIN for a span */
    bool is_withheld; /* a probe of it cannot be read, so it has no sites */
    size_t bound_count;
    struct bounds bounds;
};

struct plan {
    uint32_t row; /* of its adapter */
    char runtime[NAME_SIZE];
    char version[NAME_SIZE];
    char variant[NAME_SIZE];
    char report[NAME_SIZE]; /* the format that suits it; "" for ghc */
    bool threaded;
    bool profiled;
    bool resets_at_fork;  /* a child may start its gauges of collections afresh */
    bool may_be_parallel; /* and nothing says when it is */
    bool workers_unseen;  /* so the CPU time of a parallel collection is unknown */
    /* Kinds of collection. With none, GAUGE_GENERATIONS says how many there are. */
    char kinds[MAX_KINDS][NAME_SIZE];
    size_t kind_count;
    unsigned major_kinds; /* a bit for each that sees the whole heap; with none, the last does */
    char stages[MAX_STAGES][NAME_SIZE];
    size_t stage_count;
    struct planned_site *sites;
    size_t site_count;
    struct declaration *declarations;
    size_t declaration_count;
    struct gauges gauges;
    /* What cannot be measured, and why. */
    char gaps[PLAN_MAX_GAPS][200];
    size_t gap_count;
};

void plan__free(struct plan *plan);

/* NULL if `address` is not in the file, or the plan is full. It lasts until the next is added. */
struct planned_site *plan__add_site(struct plan *plan, const struct binary *binary,
                                    const char *name, uint64_t address, enum event event,
                                    unsigned which);
/* The same, at an SDT probe. */
struct planned_site *plan__add_probe(struct plan *plan, const struct binary *binary,
                                     const struct sdt_probe *probe, enum event event,
                                     unsigned which);
/* The same, on the first instruction of a function that the kernel need not single-step. */
struct planned_site *plan__add_entry(struct plan *plan, const struct binary *binary,
                                     const char *name, const struct region *code, enum event event,
                                     unsigned which);
/* These give the new kind's number, and the new figure's row. */
unsigned plan__add_kind(struct plan *plan, const char *name, bool is_major);
unsigned plan__declare(struct plan *plan, const char *name, const char *unit, const char *label,
                       enum event event);
void plan__add_gap(struct plan *plan, const char *text);

/* Whether a site has this event and `which`, and all of `flags`. */
bool plan__has(const struct plan *plan, enum event event, unsigned which, unsigned flags);
/* Whether a site that counts a collection has this argument. */
bool plan__gives(const struct plan *plan, enum argument_name argument);
/* How many of the sites that come straight after this one can share its probe. */
size_t plan__followers(const struct plan *plan, size_t index);
/* The families that it has sites in. */
unsigned plan__families(const struct plan *plan);
/* The tally that a process starts with, but for its times, its bias, its gauges and what it sends.
 */
void plan__first_tally(const struct plan *plan, struct tally *tally);

/* Where a value is kept at that point: in a register or, unless `in_register`, on the stack. */
bool operand__locate(const struct machine *machine, const struct term *value, bool in_register,
                     struct operand *operand);
/* Where the arguments that a function got in these registers are by the time that it reaches
 * `address`. */
bool plan__locate_arguments(const struct binary *binary, const struct region *code,
                            uint64_t address, const int *registers, struct operand *operands,
                            size_t count);

static inline struct operand operand__constant(int64_t value)
{
    return (struct operand){sizeof value, BASE_ZERO, .offsets = {value}};
}

/* A variable of the image, by its address as linked. */
static inline struct operand operand__variable(uint64_t address, uint8_t size)
{
    return (struct operand){size, BASE_IMAGE, 1, .offsets = {(int64_t)address}};
}

/* What is stored `offset` bytes past where `pointer` points. Absent if that is too many loads. */
static inline struct operand operand__member(struct operand pointer, int64_t offset, uint8_t size)
{
    if (!pointer.size || pointer.loads == MAX_LOADS)
        return (struct operand){0};
    pointer.offsets[pointer.loads++] += offset;
    pointer.size = size;
    return pointer;
}
