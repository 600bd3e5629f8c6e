/*
 * HotSpot, through the symbol table that libjvm keeps for its crash reports. Not every JDK has
 * SDT notes, and those that it has fire once for each memory pool and miss some pauses.
 *
 * A pause is a safepoint, from the request to stop to the release, in which a collector did
 * something. A collection is a heap summary, which every collector reports before and after.
 */
#include <stdio.h>
#include <string.h>

#include "binary/pointers.h"
#include "binary/symbols.h"
#include "binary/x86.h"
#include "runtimes/runtimes.h"
#include "util/memory.h"

enum { OLDEST = 17, NEWEST = 25, FIRST_WITH_GENERATIONAL_ZGC = 21 };
enum { YOUNG, CONCURRENT, FULL };
/* In a GCTracer and a GCHeapSummary, each after its vtable. */
enum { TRACER_NAME = 8, SUMMARY_USED = 32, BEFORE_GC = 0, AFTER_GC = 1 };

struct jvm {
    const struct binary *binary;
    struct plan *plan;
    int32_t version;
    const char *missing; /* the first function that was not found */
    struct site spare;
};

/* On the way in, while the arguments are still in their registers. */
static struct site *probe(struct jvm *jvm, const char *symbol, const char *name, enum event event,
                          unsigned which)
{
    struct region code = symbols__code(jvm->binary, symbol);
    struct planned_site *planned =
        plan__add_entry(jvm->plan, jvm->binary, name, &code, event, which);
    if (!planned && !jvm->missing)
        jvm->missing = name;
    return planned ? &planned->site : &jvm->spare;
}

static struct operand variable(struct jvm *jvm, const char *symbol, const char *name, uint8_t size)
{
    struct symbol found = symbols__find(jvm->binary, symbol);
    if (found.size != size && !jvm->missing)
        jvm->missing = name;
    return operand__variable(found.address, size);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The pauses of a concurrent cycle report no heap summary, and are known by their operation. */
static void name_operations(struct jvm *jvm, struct site *site)
{
    struct symbol table = symbols__find(jvm->binary, "_ZN12VM_Operation6_namesE");
    uint64_t names[KIND_TABLE_SIZE];
    size_t count = table.size / sizeof *names;
    site->flags = SITE_KIND_TABLE;
    site->arguments[ARG_KIND] = variable(jvm, "_ZN16SafepointTracing13_current_typeE",
                                         "SafepointTracing::_current_type", 4);
    if (count == 0 || count > KIND_TABLE_SIZE) {
        jvm->missing = "VM_Operation::_names";
        return;
    }
    pointers__read(jvm->binary, table.address, names, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = binary__string(jvm->binary, names[i]);
        bool is_z = (name[0] == 'Z' || name[0] == 'X') &&
                    (starts_with(name + 1, "Mark") || starts_with(name + 1, "Relocate"));
        if (is_z && strstr(name, "Young") && !strstr(name, "Old"))
            site->kinds[i] = 1 + YOUNG;
        else if (strcmp(name, "ShenandoahFullGC") == 0)
            site->kinds[i] = 1 + FULL;
        else if (is_z || starts_with(name, "Shenandoah") || starts_with(name, "G1Pause") ||
                 strcmp(name, "G1Concurrent") == 0)
            site->kinds[i] = 1 + CONCURRENT;
    }
}

static struct site *at_release(struct jvm *jvm, enum event event, unsigned which)
{
    return probe(jvm, "_ZN16SafepointTracing3endEv", "SafepointTracing::end", event, which);
}

/* The JVM always notes when the last thread stopped, so that moment needs no probe. */
static void plan_pauses(struct jvm *jvm)
{
    unsigned flags = SITE_NEEDS_KIND | SITE_HAS_CREW | SITE_CREW_CPU;
    probe(jvm, "_ZN20SafepointSynchronize5beginEv", "SafepointSynchronize::begin",
          EVENT_PAUSE_BEGIN, 0)
        ->flags = flags | SITE_FIRST_STAGE;
    at_release(jvm, EVENT_STAGE, 1)->arguments[ARG_START] =
        variable(jvm, "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE",
                 "SafepointTracing::_last_safepoint_sync_time_ns", 8);
    name_operations(jvm, at_release(jvm, EVENT_COLLECTION, 0));
    at_release(jvm, EVENT_PAUSE_END, 0)->flags = flags;
    snprintf(jvm->plan->stages[jvm->plan->stage_count++], NAME_SIZE, "time_to_safepoint");
    snprintf(jvm->plan->stages[jvm->plan->stage_count++], NAME_SIZE, "at_safepoint");
}

/* GCTracer::report_gc_heap_summary(when, summary), for one `when`. */
static struct site *at_summary(struct jvm *jvm, int when, enum event event, unsigned which,
                               struct operand *used)
{
    struct region code = symbols__code(
        jvm->binary, "_ZNK8GCTracer22report_gc_heap_summaryEN6GCWhen4TypeERK13GCHeapSummary");
    struct operand arguments[3];
    uint64_t address = code.size ? x86__cheap_site(&code, code.address) : 0;
    struct planned_site *planned = NULL;
    if (plan__locate_arguments(jvm->binary, &code, address,
                               (const int[]){X86_RDI, X86_RSI, X86_RDX}, arguments, 3))
        planned =
            plan__add_site(jvm->plan, jvm->binary, "report_gc_heap_summary", address, event, which);
    if (!planned) {
        jvm->missing = "GCTracer::report_gc_heap_summary";
        return &jvm->spare;
    }
    struct site *site = &planned->site;
    site->filter = arguments[1];
    site->filter_mask = UINT32_MAX;
    site->filter_value = when;
    *used = operand__member(arguments[2], SUMMARY_USED, 8);
    if (event == EVENT_GAUGES)
        return site;

    /* enum GCName: ParallelOld, SerialOld, ParallelScavenge, DefNew, G1New, G1Old, G1Full, then Z's
     * and Shenandoah. */
    static const uint8_t kinds[] = {FULL, FULL,       YOUNG,      YOUNG,      YOUNG,     CONCURRENT,
                                    FULL, CONCURRENT, CONCURRENT, CONCURRENT, CONCURRENT};
    enum { Z_MINOR = 7 };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        site->kinds[i] = event == EVENT_COLLECTION || kinds[i] == CONCURRENT ? 1 + kinds[i] : 0;
    if (jvm->version >= FIRST_WITH_GENERATIONAL_ZGC)
        site->kinds[Z_MINOR] = 1 + YOUNG;
    site->flags = SITE_KIND_TABLE;
    site->arguments[ARG_KIND] = operand__member(arguments[0], TRACER_NAME, 4);
    return site;
}

/* A cycle counts when it starts, as it takes its number in the log then, and may never end. */
static void plan_collections(struct jvm *jvm)
{
    struct operand used = {0};
    plan__add_kind(jvm->plan, "young", false);
    plan__add_kind(jvm->plan, "concurrent", true);
    plan__add_kind(jvm->plan, "full", true);
    at_summary(jvm, BEFORE_GC, EVENT_COLLECTION, 0, &used)->flags |=
        SITE_COUNTS | SITE_HEAP_FOLLOWS;
    at_summary(jvm, AFTER_GC, EVENT_COLLECTION, 0, &used)->arguments[ARG_LIVE] = used;
    struct site *before = at_summary(jvm, BEFORE_GC, EVENT_GAUGES, 0, &used);
    before->arguments[0] = used;
    before->targets[0] = GAUGE_BEFORE;
    at_summary(jvm, BEFORE_GC, EVENT_PHASE_BEGIN, PHASE_CONCURRENT, &used)->flags |= SITE_NO_CPU;
    at_summary(jvm, AFTER_GC, EVENT_PHASE_END, PHASE_CONCURRENT, &used)->flags |= SITE_NO_CPU;
}

static void plan_the_rest(struct jvm *jvm)
{
    struct plan *plan = jvm->plan;
    probe(jvm, "_ZN7Threads9create_vmEP14JavaVMInitArgsPb", "Threads::create_vm", EVENT_MARK,
          MARK_INIT_BEGIN);
    probe(jvm, "_ZN10Management22record_vm_startup_timeEll", "record_vm_startup_time", EVENT_MARK,
          MARK_INIT_END);
    probe(jvm, "_Z11before_exitP10JavaThread*", "before_exit", EVENT_MARK, MARK_EXIT_BEGIN);

    unsigned row =
        plan__declare(plan, "compiling", "ns", "Time for compiling code", EVENT_SPAN_BEGIN);
    probe(jvm, "_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask",
          "invoke_compiler_on_method", EVENT_SPAN_BEGIN, 0)
        ->row = row;
    probe(jvm, "_ZN13CompileBroker18collect_statistics*", "collect_statistics", EVENT_SPAN_END, 0)
        ->row = row;

    struct site *load =
        probe(jvm, "_ZN19ClassLoadingService19notify_class_loadedEP13InstanceKlassb",
              "notify_class_loaded", EVENT_ADD, CELL_HITS);
    load->row = plan__declare(plan, "class_loads", "count", "Number of class loads", EVENT_ADD);
    load->arguments[ARG_VALUES] = operand__constant(1);
    if (!jvm->missing)
        plan->sites[plan->site_count - 1].family = FAMILY_COUNTERS;
    plan__add_gap(plan, "bytes allocated and copied: the JVM keeps no total of either");
    plan__add_gap(plan, "CPU time of concurrent cycles: it is spread over threads that mark no "
                        "start or end, and counts as MUT");
}

static bool read_version(struct jvm *jvm, struct error *error)
{
    struct region major = binary__at(
        jvm->binary,
        symbols__find(jvm->binary, "_ZN19Abstract_VM_Version17_vm_major_versionE").address);
    if (major.address == 0 || major.size < sizeof jvm->version)
        return error__set(
            error,
            "it is a HotSpot JVM with no symbol table; use a JDK whose libjvm.so is not stripped");
    memcpy(&jvm->version, major.bytes, sizeof jvm->version);
    snprintf(jvm->plan->version, NAME_SIZE, "%d", jvm->version);
    return (jvm->version >= OLDEST && jvm->version <= NEWEST) ||
           error__set(error, "it is HotSpot %d, and rtscope knows %d to %d; use -Xlog:gc instead",
                      jvm->version, OLDEST, NEWEST);
}

enum verdict hotspot__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!symbols__exported(binary, "gHotSpotVMStructs").address)
        return VERDICT_ABSENT;
    snprintf(plan->runtime, NAME_SIZE, "hotspot");
    plan->may_be_parallel = true;
    struct jvm jvm = {binary, plan, .missing = NULL};
    if (!read_version(&jvm, error))
        return VERDICT_REFUSED;
    plan_pauses(&jvm);
    plan_collections(&jvm);
    plan_the_rest(&jvm);
    if (!jvm.missing)
        return VERDICT_FOUND;
    error__set(error, "it is HotSpot %d, but its %s was not found; use -Xlog:gc instead",
               jvm.version, jvm.missing);
    return VERDICT_REFUSED;
}
