#include <math.h>

#include "gate/ranks.h"
#include "gate/runs.h"
#include "unit.h"
#include "util/memory.h"

static struct sample random_sample(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(random_word() >> 20);
    return (struct sample){values, count};
}

/* A test's critical value is the number of its terms that lie below the interval. */
static int signed_rank_critical(size_t count, double risk)
{
    double values[MAX_RUNS];
    double low = ranks__paired_shift(random_sample(values, count), (struct risks){risk, risk}).low;
    int below = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            below += (values[i] + values[j]) / 2 < low;
    return isinf(low) ? -1 : below;
}

static int u_critical(size_t from_count, size_t to_count, double risk)
{
    double from[MAX_RUNS];
    double to[MAX_RUNS];
    double low = ranks__shift(random_sample(from, from_count), random_sample(to, to_count),
                              (struct risks){risk, risk})
                     .low;
    int below = 0;
    for (size_t i = 0; i < from_count; i++)
        for (size_t j = 0; j < to_count; j++)
            below += to[j] - from[i] < low;
    return isinf(low) ? -1 : below;
}

/* Wilcoxon's T at 2.5% in one tail, from 6 pairs up: OEIS A226330. */
TEST(signed_ranks_match_the_published_table)
{
    static const int table[] = {0,   2,   3,   5,   8,   10,  13,  17,  21,  25,  29,  34,
                                40,  46,  52,  58,  65,  73,  81,  89,  98,  107, 116, 126,
                                137, 147, 159, 170, 182, 195, 208, 221, 235, 249, 264};
    assert_int_equal(signed_rank_critical(5, 0.025), -1);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        assert_int_equal(signed_rank_critical(6 + i, 0.025), table[i]);
}

/* The Wilcoxon-Mann-Whitney table of the smaller sample's rank sum, in one tail. */
TEST(rank_sums_match_the_published_table)
{
    static const double levels[] = {0.10, 0.05, 0.025, 0.005};
    static const struct {
        int larger, smaller, sums[4];
    } table[] = {{5, 5, {20, 19, 17, 15}},       {7, 6, {32, 29, 27, 24}},
                 {7, 7, {41, 39, 36, 32}},       {8, 8, {55, 51, 49, 43}},
                 {9, 9, {70, 66, 62, 56}},       {10, 5, {28, 26, 23, 19}},
                 {10, 10, {87, 82, 78, 71}},     {11, 11, {106, 100, 96, 87}},
                 {12, 12, {127, 120, 115, 105}}, {13, 13, {149, 142, 136, 125}}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        int m = table[i].smaller;
        for (size_t level = 0; level < COUNT_OF(levels); level++) {
            int u = table[i].sums[level] - m * (m + 1) / 2;
            assert_int_equal(u_critical(m, table[i].larger, levels[level]), u);
            assert_int_equal(u_critical(table[i].larger, m, levels[level]), u);
        }
    }
}

/* The ranks that bound a median at 95%, from the binomial table. */
TEST(medians_match_the_binomial_table)
{
    static const size_t table[][2] = {{6, 1},  {8, 1},  {9, 2},   {12, 3},  {15, 4},
                                      {20, 6}, {25, 8}, {30, 10}, {50, 18}, {100, 40}};
    double values[100];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (double)i + 1;
    struct risks risks = {0.025, 0.025};
    assert_true(isinf(ranks__median((struct sample){values, 5}, risks).low));
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        size_t count = table[i][0];
        struct estimate median = ranks__median((struct sample){values, count}, risks);
        assert_int_equal(median.low, table[i][1]);
        assert_int_equal(median.high, count + 1 - table[i][1]);
        assert_int_equal(2 * median.centre, count + 1);
    }
}

/* The recurrence subtracts, so it could lose its digits; at this size U is all but normal. */
TEST(the_largest_samples_agree_with_the_normal_curve)
{
    double mean = MAX_RUNS * MAX_RUNS / 2.0;
    double deviation = sqrt(mean * (2 * MAX_RUNS + 1) / 6);
    assert_true(fabs(u_critical(MAX_RUNS, MAX_RUNS, 0.025) - (mean - 1.95996 * deviation)) < 3);
    assert_true(fabs(u_critical(MAX_RUNS, MAX_RUNS, 0.4) - (mean - 0.25335 * deviation)) < 3);
}

TEST(a_shift_is_found_through_an_outlier_and_ties)
{
    double from[] = {10, 10, 10, 10, 10, 10, 10, 10};
    double to[] = {13, 13, 13, 13, 13, 13, 13, 9000};
    struct estimate shift = ranks__shift((struct sample){from, 8}, (struct sample){to, 8},
                                         (struct risks){0.025, 0.025});
    assert_true(shift.centre == 3 && shift.low == 3 && shift.high == 3);
}

TEST(the_centre_is_the_median_whatever_the_ties)
{
    for (int round = 0; round < 2000; round++) {
        double values[41];
        size_t count = 1 + 2 * (random_word() % 21);
        uint64_t kinds = 1 + random_word() % 50;
        for (size_t i = 0; i < count; i++)
            values[i] = (double)(random_word() % kinds);
        double centre =
            ranks__median((struct sample){values, count}, (struct risks){0.1, 0.1}).centre;
        size_t below = 0;
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            below += values[i] < centre;
            above += values[i] > centre;
        }
        assert_true(below <= count / 2 && above <= count / 2);
    }
}

RUN_TESTS(CASE(the_centre_is_the_median_whatever_the_ties),
          CASE(signed_ranks_match_the_published_table), CASE(rank_sums_match_the_published_table),
          CASE(medians_match_the_binomial_table),
          CASE(the_largest_samples_agree_with_the_normal_curve),
          CASE(a_shift_is_found_through_an_outlier_and_ties))
