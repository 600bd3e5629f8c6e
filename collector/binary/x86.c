#include "binary/x86.h"

#include <string.h>

#include "binary/x86_step.h"

enum x86_register x86__argument_register(size_t argument)
{
    static const enum x86_register order[X86_REGISTER_ARGUMENTS] = {X86_RDI, X86_RSI, X86_RDX,
                                                                    X86_RCX, X86_R8,  X86_R9};
    return order[argument];
}

bool x86__decode(const struct region *code, uint64_t address, struct instruction *instruction)
{
    uint64_t into = address - code->address;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    instruction->address = address;
    return into < code->size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + into, code->size - into,
                                               &instruction->decoded, instruction->operands));
}

static int register_named(const char *name, size_t length, ZydisRegister first)
{
    for (ZydisRegister id = first; length > 1 && id <= ZYDIS_REGISTER_R15; id++) {
        const char *known = ZydisRegisterGetString(id);
        bool is_high_byte = id >= ZYDIS_REGISTER_AH && id <= ZYDIS_REGISTER_BH;
        if (*name == '%' && !is_high_byte && strlen(known) == length - 1 &&
            memcmp(known, name + 1, length - 1) == 0)
            return (int)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, id) -
                   ZYDIS_REGISTER_RAX;
    }
    return -1;
}

int x86__register_named(const char *name, size_t length)
{
    return register_named(name, length, ZYDIS_REGISTER_AL);
}

int x86__address_register_named(const char *name, size_t length)
{
    return register_named(name, length, ZYDIS_REGISTER_RAX);
}

bool x86__is_nop(const struct region *code)
{
    return code->size > 0 && code->bytes[0] == 0x90;
}

bool x86__is_nop_pair(const struct region *code)
{
    static const uint8_t pair[11] = {0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84};
    return code->size >= sizeof pair && memcmp(code->bytes, pair, sizeof pair) == 0;
}

bool x86__sets_up_frame(const struct region *code)
{
    static const uint8_t frame[] = {0x55, 0x48, 0x89, 0xe5};
    return code->size >= 2 * sizeof frame &&
           memmem(code->bytes, 2 * sizeof frame, frame, sizeof frame);
}

uint64_t x86__next(const struct region *code, uint64_t address)
{
    struct instruction instruction;
    return x86__decode(code, address, &instruction) ? address + instruction.decoded.length : 0;
}

/* After branch_setup_xol_ops and push_setup_xol_ops in the kernel's arch/x86/kernel/uprobes.c. */
static bool is_emulated(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperand *first = &instruction->operands[0];
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
        return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    case ZYDIS_CATEGORY_PUSH:
        return first->type == ZYDIS_OPERAND_TYPE_REGISTER;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_NOP && decoded->length == 1;
    }
}

uint64_t x86__cheap_site(const struct region *code, uint64_t address)
{
    struct instruction instruction;
    for (; x86__decode(code, address, &instruction); address += instruction.decoded.length) {
        if (is_emulated(&instruction))
            return address;
        if (instruction.decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
            break;
    }
    return 0;
}
