/* ELF headers, symbols, notes, pclntab and code, through every adapter; and the use of their plans.
 */
#include "fuzz.h"
#include "runtimes/plan_copy.h"
#include "runtimes/runtimes.h"
#include "runtimes/spawning.h"
#include "trace/meter/rows.h"
#include "util/memory.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* An ELF file is held together by offsets, so most changes must move nothing. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    enum { WINDOW = 64, MOVES_ONE_IN = 32 };
    if (size <= WINDOW || seed % MOVES_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + seed / MOVES_ONE_IN % (size - WINDOW + 1), WINDOW, WINDOW);
    return size;
}

/* As the privileged collector does, with a plan that its child sends. */
static void use_copy(const struct plan *plan)
{
    static struct plan copy;
    static struct tally tally;
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    plan__write(plan, stream);
    fclose(stream);
    stream = fmemopen(bytes, size, "r");
    if (!plan__read(&copy, plan->row, stream))
        abort();
    fclose(stream);
    free(bytes);

    struct snapshot snapshot = {0};
    struct process *process = APPEND(snapshot.processes, snapshot.process_count);
    struct window window = {
        .plan = &copy, .families = plan__families(&copy), .counted_ns = UNKNOWN};
    plan__first_tally(&copy, &tally);
    tally__to_process(&tally, &window, process);
    rows__to_process(&(struct rows){0}, &window, process);
    snapshot__free(&snapshot);
    plan__free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct binary *binary = binary__open(as_file(data, size).fd, &error);
    if (!binary)
        return 0;
    for (enum runtime_row row = 0; row < RUNTIME_COUNT; row++) {
        static struct plan plan;
        if (runtimes__examine(row, binary, &plan, &error) == VERDICT_FOUND)
            use_copy(&plan);
        plan__free(&plan);
    }
    runtimes__linked(binary);
    spawning__find(binary);
    binary__close(binary);
    return 0;
}
