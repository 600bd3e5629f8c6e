/* The least that passes for HotSpot, V8, Boehm and CPython, and enough of Ruby to be searched. */
#include <sys/sdt.h>

#define KEEP __attribute__((noipa))
#define JOIN(prefix, line) prefix##line
#define UNIQUE(prefix, line) JOIN(prefix, line)
#define VARIABLE(type, symbol, ...)                                                                \
    __typeof__(type) UNIQUE(v, __LINE__) __asm__(symbol) = {__VA_ARGS__}
#define FUNCTION(symbol, body)                                                                     \
    long UNIQUE(f, __LINE__)(long *self, long value) __asm__(symbol);                              \
    KEEP long UNIQUE(f, __LINE__)(long *self, long value)                                          \
    {                                                                                              \
        body;                                                                                      \
        return *self + value;                                                                      \
    }
#define PLAIN(symbol) FUNCTION(symbol, note("", 0, 0, 0))

static volatile long work, first, second;

KEEP static long note(const char *format, long share, long one, long other)
{
    return work += *format + share + one + other;
}

VARIABLE(long, "gHotSpotVMStructs", 1);
VARIABLE(int, "_ZN19Abstract_VM_Version17_vm_major_versionE", 21);
VARIABLE(const char *[3], "_ZN12VM_Operation6_namesE", "ZMarkStartYoung", "G1PauseRemark", "Exit");
VARIABLE(int, "_ZN16SafepointTracing13_current_typeE", 1);
VARIABLE(long, "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE", 1);
PLAIN("_ZN16SafepointTracing3endEv")
PLAIN("_ZN20SafepointSynchronize5beginEv")
PLAIN("_ZNK8GCTracer22report_gc_heap_summaryEN6GCWhen4TypeERK13GCHeapSummary")
PLAIN("_ZN7Threads9create_vmEP14JavaVMInitArgsPb")
PLAIN("_ZN10Management22record_vm_startup_timeEll")
PLAIN("_Z11before_exitP10JavaThreadb")
PLAIN("_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask")
PLAIN("_ZN13CompileBroker18collect_statisticsEv")
PLAIN("_ZN19ClassLoadingService19notify_class_loadedEP13InstanceKlassb")

VARIABLE(int, "_ZN2v88internal7Version6major_E", 12);
PLAIN("_ZN2v88internal8GCTracer20StartObservablePauseEv")
PLAIN("_ZN2v88internal8GCTracer19StopObservablePauseENS0_16GarbageCollectorE")
FUNCTION("_ZN2v88internal8GCTracer16StartInSafepointEv", self[4] = note("", 0, 0, 0))
FUNCTION("_ZN2v88internal8GCTracer15StopInSafepointEv", self[7] = (self[5] = note("", 0, 0, 0), 1))

KEEP static long mark(void)
{
    return note("--> Marking for collection", 0, 0, 0) > 0;
}

KEEP static void finish(void)
{
    work = note("In-use heap: ", 0, first >> 10, second >> 10);
}

int GC_get_version(void)
{
    return 0x80202;
}

FUNCTION("GC_gcollect", note("Initiating full world-stop collection", 0, 0, 0);
         if (mark()) finish())
FUNCTION("GC_collect_a_little", if (mark()) finish())
FUNCTION("GC_get_total_bytes", return first + second)

VARIABLE(int, "Py_Version", 0x030b02f0);
FUNCTION("PyGC_Collect", STAP_PROBE1(python, gc__start, value);
         STAP_PROBE1(python, gc__done, *self))

VARIABLE(char[8], "ruby_version", "3.1.2");
VARIABLE(int[3], "ruby_api_version", 3, 1, 0);
long **ruby_current_vm_ptr;
FUNCTION("rb_gc_count", return ruby_current_vm_ptr[3][40])
FUNCTION("rb_during_gc", return ruby_current_vm_ptr[3][2] >> 5 & 1)
FUNCTION("rb_gc", self[2] |= 32; note("", 0, 0, 0); self[40]++; self[2] &= ~32)
