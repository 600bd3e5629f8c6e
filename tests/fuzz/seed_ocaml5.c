/* The least that passes for OCaml 5.3: the exports, stores and calls that its adapter looks for. */
#define KEEP __attribute__((noipa))
#define HIDDEN __attribute__((visibility("hidden")))

struct domain {
    long unused;
    int id;
    long minor_words;
};
typedef void handler(struct domain *, void *data, int count, struct domain **);

long caml_init_gc_stats, caml_major_cycles_completed, caml_minor_collections_count;
HIDDEN struct {
    void *volatile spin_work;
    int count;
    struct domain **domains;
    long orphans;
} request;
HIDDEN volatile long work;

KEEP static void note(const char *format, int value)
{
    work += *format + value;
}

KEEP void caml_major_collection_slice(long amount)
{
    note("slice", (int)amount);
}

#define CALLER(name, call)                                                                         \
    KEEP void name(struct domain *domain)                                                          \
    {                                                                                              \
        call;                                                                                      \
        note(#name, domain->id);                                                                   \
        work++;                                                                                    \
    }

CALLER(caml_empty_minor_heap_promote, note("Minor collection of domain %d starting", domain->id))
CALLER(caml_empty_minor_heap_no_major_slice_from_stw, caml_empty_minor_heap_promote(domain))
CALLER(caml_poll_gc_work, caml_major_collection_slice(-1))
CALLER(caml_gc_major_slice, caml_major_collection_slice(work))
CALLER(caml_finish_major_cycle, note("finish", 0))
CALLER(cycle_all_domains, note("GC cycle %d completed (heap cycled)", 1))
CALLER(caml_compact_heap, note("compact", 0))

KEEP void caml_try_run_on_all_domains_with_spin_work(int sync, handler *run, void *data,
                                                     struct domain *self, void *spin_work)
{
    request.spin_work = spin_work;
    note("stopping", sync);
    run(self, data, request.count, request.domains);
    note("stopped", sync);
    work++;
}

KEEP void caml_accum_orphan_alloc_stats(long *sum)
{
    *sum += request.orphans;
}

KEEP void caml_collect_alloc_stats_sample(struct domain *domain, long *sample)
{
    *sample += domain->minor_words;
}
