#include <jansson.h>

#include "unit.h"
#include "util/memory.h"
#include "util/text.h"
#include "util/units.h"

TEST(escaping_keeps_letters_and_spells_out_controls)
{
    char safe[64];
    assert_string_equal(text__escape(safe, sizeof safe, "n\xc3\xa9\x1b[m\xc2\x9b\xff"),
                        "n\xc3\xa9\\x1b[m\\xc2\\x9b\\xff");
}

TEST(any_bytes_become_clean_utf8_that_a_second_pass_keeps)
{
    for (int round = 0; round < 5000; round++) {
        char raw[24] = "";
        for (size_t i = 0; i + 1 < sizeof raw; i++)
            raw[i] = (char)random_word();
        char once[TEXT_ESCAPED_SIZE(sizeof raw)];
        char twice[sizeof once];
        text__escape(once, 1 + random_word() % sizeof once, raw);
        assert_string_equal(text__escape(twice, sizeof twice, once), once);
        for (const char *at = once; *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
        json_t *valid = json_string(once);
        assert_non_null(valid);
        json_decref(valid);
    }
}

TEST(durations_read_as_people_type_them)
{
    static const struct {
        const char *text;
        uint64_t ms;
    } good[] = {{"5s", 5000},    {" 5 S ", 5000},  {"2", 2000},   {"1.5min", 90000},
                {"250 ms", 250}, {"1m30s", 90000}, {"1000us", 1}, {"1 hour", 3600000}};
    static const char *const bad[] = {"",    "s",   "-1s",   "5 parsecs", "nan",
                                      "inf", "1 2", "1e30s", "1m 5"};
    uint64_t ns;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(units__parse_duration(good[i].text, &ns));
        assert_int_equal(ns, good[i].ms * 1000000);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units__parse_duration(bad[i], &ns));
}

TEST(a_printed_duration_reads_back_to_three_figures)
{
    for (int i = 0; i < 10000; i++) {
        uint64_t ns = random_size(45);
        uint64_t back;
        assert_true(units__parse_duration(units__duration(ns).text, &back));
        assert_in_range(back, ns - ns / 190, ns + ns / 190);
    }
}

TEST(digits_are_grouped)
{
    assert_string_equal(units__commas(999).text, "999");
    assert_string_equal(units__commas(1234567).text, "1,234,567");
    assert_string_equal(units__commas(UINT64_MAX).text, "-");
}

TEST(fixed_point_is_what_printf_gives)
{
    for (int i = 0; i < 10000; i++) {
        uint64_t ns = random_size(50) | 1; /* never halfway, where printf rounds to even */
        int decimals = i % 7;
        char wanted[32];
        snprintf(wanted, sizeof wanted, "%.*Lf", decimals, (long double)ns / 1000000000);
        assert_string_equal(units__fixed(ns, 1000000000, decimals).text, wanted);
    }
    assert_string_equal(units__fixed(UINT64_MAX - 1, 1000, 3).text, "18446744073709551.614");
}

RUN_TESTS(CASE(fixed_point_is_what_printf_gives),
          CASE(escaping_keeps_letters_and_spells_out_controls),
          CASE(any_bytes_become_clean_utf8_that_a_second_pass_keeps),
          CASE(durations_read_as_people_type_them),
          CASE(a_printed_duration_reads_back_to_three_figures), CASE(digits_are_grouped))
