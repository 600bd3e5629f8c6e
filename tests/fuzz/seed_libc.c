/* The least that passes for a C library: the way in, and some of the functions that spawn. */
#define EXPORT(name, symbol)                                                                       \
    int name(int value) __asm__(symbol);                                                           \
    int name(int value)                                                                            \
    {                                                                                              \
        return value + __LINE__;                                                                   \
    }

EXPORT(start, "__libc_start_main")
EXPORT(make_child, "fork")
EXPORT(replace, "execve")
EXPORT(load, "dlopen")
