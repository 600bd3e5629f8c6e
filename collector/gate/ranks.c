#include "gate/ranks.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "util/memory.h"

/*
 * All three tests count how many of `count` terms fall below the truth. `ways[k]` is in how many of
 * `total` equally likely ways that number is k; only the lower half is needed.
 */
struct distribution {
    size_t sizes[2]; /* of the samples */
    size_t count;
    long double *ways;
    long double total;
};

/* True if it has to be filled in. Every metric of a comparison asks for the same one. */
static bool renew(struct distribution *kept, size_t size, size_t other_size, size_t count)
{
    if (kept->ways && kept->sizes[0] == size && kept->sizes[1] == other_size)
        return false;
    free(kept->ways);
    *kept = (struct distribution){
        {size, other_size}, count, memory__zeroed(count / 2 + 1, sizeof(long double)), 1};
    kept->ways[0] = 1;
    return true;
}

/* Multiplies the generating function by 1 + sign * q^power. */
static void multiply(struct distribution *distribution, int sign, size_t power)
{
    for (size_t k = distribution->count / 2; k >= power; k--)
        distribution->ways[k] += sign * distribution->ways[k - power];
}

/* How many terms from one end the bound lies, or 0 if even the last would be too great a risk. */
static size_t depth(const struct distribution *distribution, double risk)
{
    size_t k = 0;
    long double tail = distribution->ways[0];
    while (k < distribution->count / 2 && tail <= risk * distribution->total)
        tail += distribution->ways[++k];
    return k;
}

/* The term that a sort would put at `place`, by Hoare's selection. */
static double term_at(double *terms, size_t count, size_t place)
{
    ptrdiff_t wanted = (ptrdiff_t)place;
    for (ptrdiff_t first = 0, last = (ptrdiff_t)count - 1; first < last;) {
        double pivot = terms[wanted];
        ptrdiff_t up = first;
        ptrdiff_t down = last;
        while (up <= down) {
            if (terms[up] < pivot) {
                up++;
            } else if (terms[down] > pivot) {
                down--;
            } else {
                double held = terms[up];
                terms[up++] = terms[down];
                terms[down--] = held;
            }
        }
        first = down < wanted ? up : first;
        last = wanted < up ? down : last;
    }
    return terms[wanted];
}

/* It frees the terms. */
static struct estimate conclude(const struct distribution *distribution, double *terms,
                                struct risks risks)
{
    size_t count = distribution->count;
    size_t low = depth(distribution, risks.low);
    size_t high = depth(distribution, risks.high);
    struct estimate estimate = {NAN, -INFINITY, INFINITY};
    if (count)
        estimate.centre =
            (term_at(terms, count, (count - 1) / 2) + term_at(terms, count, count / 2)) / 2;
    if (low)
        estimate.low = term_at(terms, count, low - 1);
    if (high)
        estimate.high = term_at(terms, count, count - high);
    free(terms);
    return estimate;
}

struct estimate ranks__median(struct sample sample, struct risks risks)
{
    static struct distribution signs;
    bool is_new = renew(&signs, sample.count, 0, sample.count);
    for (size_t i = 0; is_new && i < sample.count; i++) {
        multiply(&signs, 1, 1);
        signs.total *= 2;
    }
    double *terms = memory__zeroed(signs.count, sizeof *terms);
    for (size_t i = 0; i < sample.count; i++)
        terms[i] = sample.values[i];
    return conclude(&signs, terms, risks);
}

struct estimate ranks__paired_shift(struct sample differences, struct risks risks)
{
    static struct distribution sums;
    size_t size = differences.count;
    bool is_new = renew(&sums, size, 0, size * (size + 1) / 2);
    for (size_t i = 1; is_new && i <= size; i++) {
        multiply(&sums, 1, i);
        sums.total *= 2;
    }
    double *terms = memory__zeroed(sums.count, sizeof *terms);
    for (size_t i = 0, at = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            terms[at++] = (differences.values[i] + differences.values[j]) / 2;
    return conclude(&sums, terms, risks);
}

struct estimate ranks__shift(struct sample from, struct sample to, struct risks risks)
{
    static struct distribution sums;
    bool is_new = renew(&sums, from.count, to.count, from.count * to.count);
    /* A Gaussian binomial is the product of (1 - q^(n + i)) / (1 - q^i). */
    for (size_t i = 1; is_new && i <= from.count; i++) {
        multiply(&sums, -1, to.count + i);
        for (size_t k = i; k <= sums.count / 2; k++)
            sums.ways[k] += sums.ways[k - i];
        sums.total *= (long double)(to.count + i) / (long double)i;
    }
    double *terms = memory__zeroed(sums.count, sizeof *terms);
    for (size_t i = 0, at = 0; i < from.count; i++)
        for (size_t j = 0; j < to.count; j++)
            terms[at++] = to.values[j] - from.values[i];
    return conclude(&sums, terms, risks);
}
