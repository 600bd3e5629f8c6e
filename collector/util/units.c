#include "util/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/clock.h"
#include "util/memory.h"

static const struct word unknown = {"-"};

bool units__parse_duration(const char *text, uint64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9},     {"ns", 1},        {"us", 1e3},       {"µs", 1e3},
                 {"μs", 1e3},   {"ms", 1e6},      {"s", 1e9},        {"sec", 1e9},
                 {"secs", 1e9}, {"second", 1e9},  {"seconds", 1e9},  {"m", 6e10},
                 {"min", 6e10}, {"mins", 6e10},   {"minute", 6e10},  {"minutes", 6e10},
                 {"h", 3.6e12}, {"hour", 3.6e12}, {"hours", 3.6e12}, {"d", 8.64e13}};
    double total = 0;
    do { /* "1m30s" is a sum. */
        char *unit;
        double number = strtod(text, &unit);
        if (unit == text || !(number >= 0))
            return false;
        unit += strspn(unit, " \t");
        size_t length = strcspn(unit, " \t\r\n0123456789.");
        size_t i = 0;
        while (i < COUNT_OF(units) &&
               !(strlen(units[i].name) == length && strncasecmp(unit, units[i].name, length) == 0))
            i++;
        if (i == COUNT_OF(units) || (length == 0 && (total > 0 || *unit)))
            return false;
        total += number * units[i].ns;
        text = unit + length + strspn(unit + length, " \t\r\n");
    } while (*text);
    *ns = total < 0x1p62 ? (uint64_t)llround(total) : 0;
    return total < 0x1p62;
}

/* A report can have a line for each of millions of collections, and printf would be most of its
 * cost. */
static struct word with_point(uint64_t number, int decimals)
{
    char backwards[sizeof(struct word)];
    int length = 0;
    for (int digits = 0; number || digits <= decimals; digits++, number /= 10) {
        if (digits == decimals && decimals)
            backwards[length++] = '.';
        backwards[length++] = (char)('0' + number % 10);
    }
    struct word word = {""};
    for (int i = 0; i < length; i++)
        word.text[i] = backwards[length - 1 - i];
    return word;
}

struct word units__plain(uint64_t value)
{
    return value == UINT64_MAX ? unknown : with_point(value, 0);
}

struct word units__fixed(uint64_t value, uint64_t unit, int decimals)
{
    for (int i = 0; i < decimals; i++)
        unit /= 10;
    if (value == UINT64_MAX)
        return unknown;
    return with_point(value / unit + (2 * (value % unit) >= unit), decimals);
}

/* printf groups digits only under a locale that may not be installed. */
struct word units__commas(uint64_t value)
{
    struct word digits = units__plain(value);
    struct word word = {""};
    char *out = word.text;
    for (size_t left = strlen(digits.text), at = 0; left > 0; left--) {
        if (at > 0 && left % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[at++];
    }
    return word;
}

struct word units__real(double value, int decimals, const char *suffix)
{
    struct word word = unknown;
    if (isfinite(value))
        snprintf(word.text, sizeof word.text, "%.*f%s", decimals, value, suffix);
    return word;
}

struct word units__seconds(uint64_t ns, int decimals, const char *suffix)
{
    struct word word = units__fixed(ns, NS_PER_S, decimals);
    if (ns != UINT64_MAX)
        strncat(word.text, suffix, sizeof word.text - 1 - strlen(word.text));
    return word;
}

/* To three figures. */
static struct word scaled(uint64_t amount, double step, const char *const *suffixes)
{
    if (amount == UINT64_MAX)
        return unknown;
    double value = (double)amount;
    size_t at = 0;
    for (; value >= 999.5 && suffixes[at + 1]; at++)
        value /= step;
    int decimals = at == 0 || value >= 99.95 ? 0 : 1 + (value < 9.995);
    return units__real(value, decimals, suffixes[at]);
}

struct word units__duration(uint64_t ns)
{
    return scaled(ns, 1000, (const char *const[]){" ns", " us", " ms", " s", NULL});
}

struct word units__size(uint64_t bytes)
{
    return scaled(bytes, 1024, (const char *const[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}
