/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the current process: a site's arguments, and a runtime's gauges. */
#pragma once

#include "state.h"

#define target__read(pid, into, size, address)                                                     \
    ((void)(pid), bpf_probe_read_user((into), (size), (const void *)(address)) == 0)
#define target__repeat(count, step, context) bpf_loop((count), (step), (context), 0)
#include "gauge.h"

static __always_inline void save_registers(struct registers *into, const struct pt_regs *regs)
{
    __u64 *saved = into->of;
    saved[0] = regs->ax;
    saved[1] = regs->cx;
    saved[2] = regs->dx;
    saved[3] = regs->bx;
    saved[4] = regs->sp;
    saved[5] = regs->bp;
    saved[6] = regs->si;
    saved[7] = regs->di;
    saved[8] = regs->r8;
    saved[9] = regs->r9;
    saved[10] = regs->r10;
    saved[11] = regs->r11;
    saved[12] = regs->r12;
    saved[13] = regs->r13;
    saved[14] = regs->r14;
    saved[15] = regs->r15;
}

/* Functions that are not static are verified once each, which keeps loading quick. */
__noinline __u64 read_operand(const struct operand *operand, __u64 base)
{
    return operand ? operand__read(0, operand, base) : UNKNOWN;
}

/* A call costs more than the common cases do, so they are done in line. */
static __always_inline __u64 evaluate(const struct operand *operand,
                                      const struct registers *registers, __u64 bias)
{
    __u64 base = operand->base;
    if (base < BASE_IMAGE)
        base = registers->of[base];
    else
        base = base == BASE_IMAGE ? bias : 0;
    base += registers->of[operand->index % BASE_IMAGE] * operand->scale;
    __u64 word = base + operand->offsets[0];
    if (!operand->loads && operand->size >= 4)
        return operand->size == 4 ? (__u32)word : word;
    if (operand->size == 8 && operand->loads == 1)
        return target__read(0, &word, sizeof word, word) ? word + operand->offsets[1] : UNKNOWN;
    return read_operand(operand, base);
}

/* The same where code size matters more than a call. */
__noinline __u64 evaluate_cold(const struct operand *operand, const struct registers *registers,
                               __u64 bias)
{
    return operand && registers ? evaluate(operand, registers, bias) : UNKNOWN;
}

/* A figure that is neither an amount nor plainly unknown is counted as lost. */
__noinline __u64 read_amount(const struct operand *operand, const struct registers *registers,
                             struct tally *tally)
{
    __u64 amount =
        operand && registers && tally ? evaluate(operand, registers, tally->bias) : UNKNOWN;
    if (amount < ABSURD)
        return amount;
    /* Not where the runtime keeps its own totals: GHC's non-moving collector has negative slop. */
    if (tally && amount != UNKNOWN && tally->gauges[GAUGE_COPIED] == UNKNOWN)
        add(&tally->lost, 1);
    return UNKNOWN;
}

#define ARGUMENT(name) read_amount(&site->arguments[name], &thread->registers, tally)
#define HOT_ARGUMENT(name) evaluate(&site->arguments[name], &thread->registers, tally->bias)

/* GAUGE_CAPABILITIES must be sampled before any array. */
__noinline int sample_gauge(struct tally *tally, __u32 name)
{
    if (!tally || name >= GAUGES)
        return 0;
    __u32 plan = tally->plan; /* Linux 6.1 takes a key only from the stack or a map */
    struct gauges *gauges = bpf_map_lookup_elem(&plans, &plan);
    if (!gauges)
        return 0;
    __u64 value = gauge__read(0, &gauges->of[name], tally->bias, tally->gauges[GAUGE_CAPABILITIES]);
    tally->gauges[name] = gauge__renewed(&gauges->of[name], name, tally->gauges[name], value);
    return 0;
}

static __always_inline void sample_gauges(struct tally *tally)
{
    for (__u32 name = 0; name < GAUGES; name++)
        sample_gauge(tally, name);
    tally->young_kinds = tally__young_kinds(tally);
}
