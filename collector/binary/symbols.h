/* Functions and variables by name. */
#pragma once

#include "binary/binary.h"

struct symbol {
    uint64_t address; /* 0 if there is none */
    uint64_t size;
};

/* From .dynsym through its hash table, which is cheap enough to ask of every file. */
struct symbol symbols__exported(const struct binary *binary, const char *name);
/*
 * That, or else from .symtab, where a compiler's suffix such as ".lto_priv.0" is passed over but a
 * ".cold" part is not taken. A final '*' matches any ending.
 */
struct symbol symbols__find(const struct binary *binary, const char *name);
/* The one symbol with just this name. Static ones of different source files can share a name. */
struct symbol symbols__sole(const struct binary *binary, const char *name);
/* The code of a function; empty if there is none. */
struct region symbols__code(const struct binary *binary, const char *name);
/* Whether it takes this symbol from a library. */
bool symbols__imports(const struct binary *binary, const char *name);
