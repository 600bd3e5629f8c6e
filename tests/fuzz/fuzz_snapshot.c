/* A saved snapshot, and every report of it. */
#include "fuzz.h"
#include "model/json.h"
#include "report/formats.h"
#include "util/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"ghc-verbose", "ghc-oneline", "ghc-machine", "cfa",
                                          "cacao",       "bamboo",      "json",        "html"};
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    struct error error;
    struct snapshot snapshot;
    if (json__read(&snapshot, as_file(data, size).path, &error))
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            format__write(format__named(formats[i]), nowhere, &snapshot);
    snapshot__free(&snapshot);
    return 0;
}
