/*
 * A runtime whose probes have their arguments in every form of address, and in some that BPF cannot
 * read. The forms are written out, so that they do not depend on the compiler's choices.
 */
#include <rtscope.h>

RTS_RUNTIME("operands", "1", "ghc");
RTS_COUNTER(indexed, "count", "Base, index and scale");
RTS_COUNTER(displaced, "count", "The same, four bytes wide and displaced");
RTS_COUNTER(unscaled, "count", "Base and index");
RTS_COUNTER(baseless, "count", "Index and scale");
RTS_COUNTER(by_symbol, "count", "A symbol, which stripping removes");
RTS_COUNTER(absolute, "count", "A symbol and an index, which only fixed code has");
RTS_COUNTER(scattered, "count", "At three sites");
RTS_COUNTER(in_vector, "count", "At two sites, one of which cannot be read");
RTS_COUNTER(per_thread, "count", "Through a segment");

__attribute__((used)) static long long table[] = {1, 20, 300, 4000};

/* clang-format off */
int main(void)
{
    for (long long i = 0; i < 4; i++) {
        RTS_PROBE_(record__indexed, -8@(%0,%1,8), "D"(table), "S"(i));
        RTS_PROBE_(record__displaced, -4@-8(%0,%1,4), "D"(table), "S"(2 * i + 2));
        RTS_PROBE_(record__unscaled, -8@(%0,%1), "D"(table), "S"(8 * i));
        RTS_PROBE_(record__baseless, -8@0(,%0,8), "S"((long long)&table[i] / 8));
        RTS_PROBE_(record__by_symbol, -8@16+table(%%rip), "S"(i));
        RTS_PROBE_(record__absolute, -8@table(%0,%1,8), "D"(0LL), "S"(i));
        RTS_RECORD(scattered, 1);
        RTS_RECORD(scattered, table[i]);
        RTS_PROBE_(record__scattered, -8@8(%0), "D"(table));
        RTS_RECORD(in_vector, 1);
        RTS_PROBE_(record__in_vector, -8@%%xmm0, "S"(i));
        RTS_PROBE_(record__per_thread, -8@%%fs:16, "S"(i));

        RTS_GC_BEGIN();
        RTS_GC_END(0, 5, 5, 5, 5);
        RTS_GC_BEGIN();
        RTS_PROBE_(gc_end, -8@$0 -8@(%0,%1,8) -8@%%xmm0 -8@(%0,%1,8) -8@$1, "D"(table), "S"(i));

        RTS_SCHED_HALT("pool", 0);
        RTS_PROBE_(sched_halt, -8@%0 -8@%%xmm0, "D"("pool"));
        RTS_IO_FLUSH("pool", 0);
        RTS_PROBE_(sparks, -8@%%ah -8@$1 -8@$1 -8@$1 -8@$1 -8@$1, "S"(i));
        RTS_SPARKS(1, 1, 1, 1, 1, 1);
    }
    return 0;
}
/* clang-format on */
