/* What the collector knows of x86-64 registers and instructions, with x86_step.c. */
#pragma once

#include "binary/binary.h"

/* In the order of their encoding, as bpf/target.h saves them; the vector registers follow. */
enum x86_register {
    X86_RAX,
    X86_RCX,
    X86_RDX,
    X86_RBX,
    X86_RSP,
    X86_RBP,
    X86_RSI,
    X86_RDI,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R14 = 14,
    X86_GENERAL_REGISTERS = 16,
    X86_XMM0 = 16,
    X86_REGISTERS = 32,
};

enum { X86_REGISTER_ARGUMENTS = 6 };

/* The register that carries a function's argument, counted from 0. */
enum x86_register x86__argument_register(size_t argument);

/* A general register or its low part, by a name such as "%eax"; -1 for any other. */
int x86__register_named(const char *name, size_t length);
/* The same for a whole register, as an address is made of. */
int x86__address_register_named(const char *name, size_t length);

/* The instruction after the one at `address`, or 0. */
uint64_t x86__next(const struct region *code, uint64_t address);

/* Whether the code opens with a 1-byte nop; and with that and the 10-byte one. */
bool x86__is_nop(const struct region *code);
bool x86__is_nop_pair(const struct region *code);

/* Whether the code opens with `push %rbp; mov %rsp,%rbp`, after an `endbr64` or not. */
bool x86__sets_up_frame(const struct region *code);

/*
 * A probe costs one trap on an instruction that the kernel emulates (push, call, jump, nop) and
 * some twelve times as much on any other, which it single-steps. Gives the first emulated
 * instruction that every run from `address` must reach, or 0.
 */
uint64_t x86__cheap_site(const struct region *code, uint64_t address);
