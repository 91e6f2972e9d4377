#include "proto/base/number.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/random.h"
#include "tests/unit/suite.h"

enum { TRIALS = 40000 };

static const char *format(double number)
{
    static char text[NUMBER_TEXT_SIZE];
    *number_format(text, number) = '\0';
    return text;
}

// Check reports each assertion that holds to another process, which is too slow for these loops.
static void expect_parse_like_strtod(const char *text)
{
    double ours = NAN, theirs = strtod(text, NULL);
    if (isinf(theirs))
        return;
    if (!number_parse(text, strlen(text), '.', &ours) || ours != theirs ||
        signbit(ours) != signbit(theirs))
        ck_abort_msg("%s was read as %a, not %a", text, ours, theirs);
}

static void expect_shortest_round_trip(double number)
{
    const char *text = format(number);
    if (strtod(text, NULL) != number)
        ck_abort_msg("%a was written as %s", number, text);
    int digits = 0, zeros = 0;
    for (const char *at = text + strspn(text, "-0."); *at && *at != 'e'; at++) {
        digits += *at != '.';
        zeros = *at == '0' ? zeros + 1 : *at == '.' ? zeros : 0;
    }
    char shorter[NUMBER_TEXT_SIZE];
    snprintf(shorter, sizeof shorter, "%.*e", digits - zeros - 2, number);
    if (digits - zeros > 1 && strtod(shorter, NULL) == number)
        ck_abort_msg("%s would do for %s", shorter, text);
    expect_parse_like_strtod(text);
}

static double any_finite(struct random *random)
{
    uint64_t bits = random_bits(random);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return isfinite(number) ? number : 1;
}

START_TEST(reads_like_strtod)
{
    static const char *const edges[] = {"0",
                                        "-0",
                                        "+.5",
                                        "5.",
                                        "1e23",
                                        "9007199254740993",
                                        "9007199254740992.5",

                                        "4.9e-324",
                                        "2.2250738585072011e-308",
                                        "1.7976931348623158e308",
                                        "18446744073709551616",
                                        "0e999",
                                        "0.00000000000000000000000000001",
                                        "1.00000000000000011102230246251565404236316680908203125"};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        expect_parse_like_strtod(edges[i]);
    struct random random = {1};
    for (int i = 0; i < TRIALS; i++) {
        char text[64];
        snprintf(text, sizeof text, "%.*e", i % 22, any_finite(&random));
        expect_parse_like_strtod(text);
        snprintf(text, sizeof text, "%.*f", i % 22, 100 * random_normal(&random));
        expect_parse_like_strtod(text);
    }
}
END_TEST

START_TEST(refuses_what_is_no_number)
{
    static const char *const texts[] = {"",   "-",  ".",   "1e",  "1e+", "e5",    "1.2.3",    "1,5",
                                        " 1", "1x", "nan", "inf", "+-1", "1e999", "1234567:9"};
    double number = 0;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        ck_assert_msg(!number_parse(texts[i], strlen(texts[i]), '.', &number), "%s", texts[i]);
}
END_TEST

START_TEST(writes_the_shortest_exact_text)
{
    ck_assert_str_eq(format(0.1), "0.1");
    ck_assert_str_eq(format(-1500), "-1500");
    ck_assert_str_eq(format(0.000012), "0.000012");
    ck_assert_str_eq(format(1.5e-7), "1.5e-07");
    ck_assert_str_eq(format(1e23), "1e+23");
    ck_assert_str_eq(format(-0.0), "-0");
    ck_assert_str_eq(format(DBL_TRUE_MIN), "5e-324");
    ck_assert_str_eq(format(DBL_MAX), "1.7976931348623157e+308");
    for (int exponent = -1074; exponent < 1024; exponent++)
        expect_shortest_round_trip(ldexp(1, exponent));
    struct random random = {2};
    for (int i = 0; i < TRIALS; i++) {
        expect_shortest_round_trip(any_finite(&random));
        expect_shortest_round_trip(random_normal(&random) * pow(10, i % 26 - 8));
        expect_shortest_round_trip(round(1e4 * random_normal(&random)) / 100);
    }
}
END_TEST

TEST_SUITE(number, reads_like_strtod, refuses_what_is_no_number, writes_the_shortest_exact_text)
