/* The least that passes for a Go program: a version, the functions that the adapter looks for,
 * their table, and the module that points to it. */
#include <stddef.h>
#include <stdint.h>

__attribute__((used, section(".go.buildinfo"))) const struct {
    char magic[14], pointer_size, flags, padding[16], length, version[15];
} build = {"\xff Go buildinf:", 8, 2, "", 8, "go1.19.8"};

/* Each function is 32 bytes, and calls the first three, which are the only callees that matter. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(0, "runtime.nanotime1") X(1, "runtime.notewakeup") X(2, "runtime.runqgrab") \
    X(3, "runtime.gcStart") X(4, "runtime.startTheWorldWithSema") \
    X(5, "runtime.gcMarkDone") X(6, "runtime.gcMarkTermination") \
    X(7, "runtime.(*gcControllerState).resetLive") X(8, "runtime.schedinit") \
    X(9, "runtime.gcenable") X(10, "runtime.execute") X(11, "runtime.runqsteal") \
    X(12, "runtime.stopm") X(13, "runtime.startm") X(14, "syscall.runtime_BeforeFork") \
    X(15, "runtime.gcMark") X(16, "runtime.(*mcache).allocLarge")
/* clang-format on */
enum { COUNT = 17, CODE_SIZE = 32, NAME_SIZE = 40 };

extern const char text[];
__asm__(".text\n.balign 32\ntext:\n.rept 17\n"
        "push %rbp; call text; call text; call text + 32; call text + 64\n"
        "test %eax, %eax; je 1f; nop; 1: pop %rbp; ret\n.balign 32\n.endr");

struct table {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text, names_at, units, files, values, functions_at;
    char names[COUNT][NAME_SIZE];
    uint32_t functions[COUNT + 1][2], records[COUNT][2];
};

#define NAME(i, name) name,
#define ENTRY(i, name) {(i)*CODE_SIZE, 8 * (COUNT + 1 + (i))},
#define RECORD(i, name) {0, (i)*NAME_SIZE},

__attribute__((used, section(".gopclntab")))
const struct table table = {.magic = 0xfffffff0,
                            .instruction_size = 1,
                            .pointer_size = 8,
                            .function_count = COUNT,
                            .names_at = offsetof(struct table, names),
                            .functions_at = offsetof(struct table, functions),
                            .names = {FUNCTIONS(NAME)},
                            .functions = {FUNCTIONS(ENTRY){COUNT * CODE_SIZE}},
                            .records = {FUNCTIONS(RECORD)}};

__attribute__((used, section(".noptrdata")))
const void *module[23] = {&table, table.names, [22] = text};
