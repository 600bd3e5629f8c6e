/* The arguments of an SDT probe, which are operands in AT&T syntax. */
#include <stdlib.h>
#include <string.h>

#include "binary/notes.h"
#include "binary/symbols.h"
#include "binary/x86.h"

struct sdt_text sdt_probe__text(const struct sdt_probe *probe, size_t index)
{
    const char *at = probe->arguments;
    for (at += strspn(at, " "); index > 0; index--, at += strspn(at, " "))
        at += strcspn(at, " ");
    return (struct sdt_text){at, at + strcspn(at, " ")};
}

/* Takes what comes before `mark` off the text, or all of it. */
static struct sdt_text take_until(struct sdt_text *text, char mark)
{
    const char *found = memchr(text->at, mark, (size_t)(text->end - text->at));
    struct sdt_text taken = {text->at, found ? found : text->end};
    text->at = found ? found + 1 : text->end;
    return taken;
}

static size_t length_of(struct sdt_text text)
{
    return (size_t)(text.end - text.at);
}

static bool parse_number(struct sdt_text text, int64_t *number)
{
    char *rest;
    *number = (int64_t)strtoull(text.at, &rest, 0);
    return length_of(text) > 0 && rest == text.end;
}

/* "16", "sym", "sym+8" or "8+sym". A symbol makes the image the base. */
static bool parse_displacement(struct sdt_text text, const struct binary *binary,
                               struct operand *operand)
{
    uint64_t sum = 0;
    while (text.at < text.end) {
        struct sdt_text term = {text.at + (*text.at == '+'), text.at + 1};
        while (term.end < text.end && !strchr("+-", *term.end))
            term.end++;
        int64_t value;
        char name[128] = "";
        if (!parse_number(term, &value)) {
            if (length_of(term) == 0 || length_of(term) >= sizeof name ||
                operand->base == BASE_IMAGE)
                return false;
            value = (int64_t)symbols__sole(binary, memcpy(name, term.at, length_of(term))).address;
            if (!value)
                return false;
            operand->base = BASE_IMAGE;
        }
        sum += (uint64_t)value;
        text.at = term.end;
    }
    operand->offsets[0] = (int64_t)sum;
    return true;
}

static bool parse_index(struct sdt_text name, struct sdt_text scale_text, struct operand *operand)
{
    int index = x86__address_register_named(name.at, length_of(name));
    int64_t scale = 1;
    if (index < 0 || (length_of(scale_text) && !parse_number(scale_text, &scale)))
        return false;
    operand->index = index;
    operand->scale = scale;
    return scale == 1 || scale == 2 || scale == 4 || scale == 8;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), where any part may be absent. */
static bool parse_memory(struct sdt_text text, const struct binary *binary, struct operand *operand)
{
    bool has_registers = text.end[-1] == ')';
    text.end -= has_registers;
    if (!parse_displacement(take_until(&text, '('), binary, operand))
        return false;
    bool has_symbol = operand->base == BASE_IMAGE;
    operand->loads = 1;
    if (!has_registers || length_of(text) == 0)
        return has_symbol && !has_registers && length_of(text) == 0;
    if (length_of(text) == 4 && memcmp(text.at, "%rip", 4) == 0)
        return has_symbol;

    struct sdt_text base = take_until(&text, ',');
    struct sdt_text index = take_until(&text, ',');
    if (length_of(index) && !parse_index(index, text, operand))
        return false;
    if (length_of(base) == 0)
        return operand->scale != 0;
    /* Only code that is not relocated adds a register to a symbol, so the image adds nothing. */
    int number = x86__address_register_named(base.at, length_of(base));
    operand->base = number;
    return number >= 0 && (!has_symbol || binary__is_fixed(binary));
}

static bool parse_place(struct sdt_text text, const struct binary *binary, struct operand *operand)
{
    if (length_of(text) == 0)
        return false;
    if (*text.at == '$') {
        text.at++;
        return length_of(text) > 0 && parse_displacement(text, binary, operand);
    }
    if (*text.at != '%')
        return parse_memory(text, binary, operand);
    int number = x86__register_named(text.at, length_of(text));
    operand->base = number;
    return number >= 0;
}

/* SIZE@$CONSTANT, SIZE@%REGISTER or SIZE@MEMORY. A negative size is that of a signed value. */
struct operand sdt_probe__argument(const struct sdt_probe *probe, const struct binary *binary,
                                   size_t index)
{
    struct sdt_text text = sdt_probe__text(probe, index);
    int64_t size;
    if (!parse_number(take_until(&text, '@'), &size) || size < -8 || size > 8)
        return (struct operand){0};
    struct operand operand = {.size = labs(size), .base = BASE_ZERO};
    return parse_place(text, binary, &operand) ? operand : (struct operand){0};
}
