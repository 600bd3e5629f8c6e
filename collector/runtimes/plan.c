#include "runtimes/plan.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/x86.h"
#include "util/memory.h"

void plan__free(struct plan *plan)
{
    free(plan->sites);
    free(plan->declarations);
    *plan = (struct plan){0};
}

struct planned_site *plan__add_site(struct plan *plan, const struct binary *binary,
                                    const char *name, uint64_t address, enum event event,
                                    unsigned which)
{
    uint64_t offset;
    if (!address || plan->site_count == PLAN_MAX_SITES ||
        !binary__file_offset(binary, address, &offset))
        return NULL;
    struct planned_site *planned = APPEND(plan->sites, plan->site_count);
    *planned = (struct planned_site){
        .file_offset = offset,
        .family = FAMILY_BASIC,
        .site = {.runtime = plan->row, .event = event, .which = which, .address = address}};
    snprintf(planned->name, sizeof planned->name, "%s", name);
    return planned;
}

/* A note that points at anything but a nop is false, and a breakpoint there could split an
 * instruction. */
struct planned_site *plan__add_probe(struct plan *plan, const struct binary *binary,
                                     const struct sdt_probe *probe, enum event event,
                                     unsigned which)
{
    struct region code = binary__at(binary, probe->address);
    uint64_t semaphore = 0;
    if (!x86__is_nop(&code) ||
        (probe->semaphore && !binary__file_offset(binary, probe->semaphore, &semaphore)))
        return NULL;
    struct planned_site *planned =
        plan__add_site(plan, binary, probe->name, probe->address, event, which);
    if (planned) {
        planned->semaphore_offset = semaphore;
        planned->has_long_nop = x86__is_nop_pair(&code);
    }
    return planned;
}

struct planned_site *plan__add_entry(struct plan *plan, const struct binary *binary,
                                     const char *name, const struct region *code, enum event event,
                                     unsigned which)
{
    if (!code || !code->size)
        return NULL;
    uint64_t cheap = x86__cheap_site(code, code->address);
    return plan__add_site(plan, binary, name, cheap ? cheap : code->address, event, which);
}

unsigned plan__add_kind(struct plan *plan, const char *name, bool is_major)
{
    assert(plan->kind_count < MAX_KINDS);
    snprintf(plan->kinds[plan->kind_count], NAME_SIZE, "%s", name);
    plan->major_kinds |= (unsigned)is_major << plan->kind_count;
    return plan->kind_count++;
}

unsigned plan__declare(struct plan *plan, const char *name, const char *unit, const char *label,
                       enum event event)
{
    struct declaration *declaration = APPEND(plan->declarations, plan->declaration_count);
    snprintf(declaration->name, sizeof declaration->name, "%s", name);
    snprintf(declaration->unit, sizeof declaration->unit, "%s", unit);
    snprintf(declaration->label, sizeof declaration->label, "%s", label);
    declaration->event = event;
    return ROW_METRICS + plan->declaration_count - 1;
}

void plan__add_gap(struct plan *plan, const char *text)
{
    if (plan->gap_count < PLAN_MAX_GAPS)
        snprintf(plan->gaps[plan->gap_count++], sizeof plan->gaps[0], "%s", text);
}

bool plan__has(const struct plan *plan, enum event event, unsigned which, unsigned flags)
{
    for (size_t i = 0; i < plan->site_count; i++) {
        const struct site *site = &plan->sites[i].site;
        if (site->event == event && site->which == which && (site->flags & flags) == flags)
            return true;
    }
    return false;
}

bool plan__gives(const struct plan *plan, enum argument_name argument)
{
    for (size_t i = 0; i < plan->site_count; i++)
        if (plan->sites[i].site.flags & SITE_COUNTS && plan->sites[i].site.arguments[argument].size)
            return true;
    return false;
}

size_t plan__followers(const struct plan *plan, size_t index)
{
    const struct planned_site *first = &plan->sites[index];
    size_t count = 0;
    while (!(first->family & FAMILIES_HOT) && count < MAX_FOLLOWERS &&
           index + count + 1 < plan->site_count && first[count + 1].family == first->family &&
           first[count + 1].file_offset == first->file_offset)
        count++;
    return count;
}

unsigned plan__families(const struct plan *plan)
{
    unsigned families = 0;
    for (size_t i = 0; i < plan->site_count; i++)
        families |= plan->sites[i].family;
    return families;
}

void plan__first_tally(const struct plan *plan, struct tally *tally)
{
    *tally = (struct tally){.kind_count = plan->kind_count ? plan->kind_count : MAX_KINDS,
                            .last_faults = UNKNOWN};
    memset(tally->gauges, 0xff, sizeof tally->gauges);
}

bool operand__locate(const struct machine *machine, const struct term *value, bool in_register,
                     struct operand *operand)
{
    for (int i = 0; i < X86_GENERAL_REGISTERS; i++) {
        if (machine->registers[i] == value) {
            *operand = (struct operand){.size = operand->size, .base = i};
            return true;
        }
    }
    const struct term *stack = machine->registers[X86_RSP];
    for (size_t i = 0; i < machine->slot_count && !in_register; i++) {
        const struct slot *slot = &machine->slots[i];
        if (slot->value == value && term__root(slot->address) == term__root(stack)) {
            int64_t above = (int64_t)(term__offset(slot->address) - term__offset(stack));
            *operand = (struct operand){operand->size, X86_RSP, 1, .offsets = {above}};
            return true;
        }
    }
    return false;
}

bool plan__locate_arguments(const struct binary *binary, const struct region *code,
                            uint64_t address, const int *registers, struct operand *operands,
                            size_t count)
{
    struct flow *flow = flow__walk(binary, code, &(struct flow_options){.stop_at = address});
    bool found = flow->reached_stop;
    for (size_t i = 0; i < count; i++) {
        operands[i] = (struct operand){.size = 8};
        found = found &&
                operand__locate(&flow->stopped, term__leaf(flow->terms, TERM_ENTRY, registers[i]),
                                false, &operands[i]);
        operands[i].size *= found;
    }
    flow__free(flow);
    return found;
}
