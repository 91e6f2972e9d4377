#include "proto/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

enum { LOWEST_POWER = -325, HIGHEST_POWER = 325, LIMBS = 15, EXACT_DIGITS = 19 };
enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, LONGEST_NUMBER = 400 };
#define ZEROS UINT64_C(0x3030303030303030) // eight of the character
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)

// The leading 128 bits of each power of ten, rounded down.
static wide powers[HIGHEST_POWER - LOWEST_POWER + 1];

static wide leading_bits(const uint64_t limbs[LIMBS])
{
    size_t top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int zeros = __builtin_clzll(limbs[top]);
    return ((wide)limbs[top] << 64 | limbs[top - 1]) << zeros | (wide)limbs[top - 2] << zeros >> 64;
}

// A power of ten has the same leading bits as that power of five.
__attribute__((constructor)) static void compute_powers(void)
{
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = 0; power <= HIGHEST_POWER; power++) {
        powers[power - LOWEST_POWER] = leading_bits(rising);
        powers[-power - LOWEST_POWER] = leading_bits(falling);
        wide carry = 0, remainder = 0;
        for (size_t low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry = (carry >> 64) + (wide)rising[low] * 5;
            rising[low] = (uint64_t)carry;
            remainder = remainder << 64 | falling[high];
            falling[high] = (uint64_t)(remainder / 5);
            remainder -= (wide)falling[high] * 5;
        }
    }
}

static int floor_log2_of_power(int power)
{
    return (power * 1741647) >> 19;
}

// digits * 10^power, by the method of Eisel and Lemire. NaN if it lies too near halfway between two
// doubles to tell, or is not a normal number.
static double scale(uint64_t digits, int power)
{
    if (power < LOWEST_POWER || power > HIGHEST_POWER)
        return NAN;
    int zeros = __builtin_clzll(digits);
    uint64_t factor = (uint64_t)(powers[power - LOWEST_POWER] >> 64);
    uint64_t product = (uint64_t)((wide)(digits << zeros) * factor >> 64); // up to 2 too low
    int spare = 10 + (int)(product >> 63);
    uint64_t half = UINT64_C(1) << (spare - 1), rest = product & (2 * half - 1);
    int exponent = floor_log2_of_power(power) - zeros + spare + 1 + FRACTION_BITS + EXPONENT_BIAS;
    if (half - rest <= 2 || exponent < 1 || exponent >= 2 * EXPONENT_BIAS)
        return NAN;
    uint64_t bits =
        ((uint64_t)(exponent - 1) << FRACTION_BITS) + (product >> spare) + (rest > half);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

// Appends a run of digits to `value`, which may wrap, eight at a time where it can.
static inline const char *read_digits(const char *at, const char *end, uint64_t *value)
{
    const uint64_t each_byte = 0x0101010101010101U;
    uint64_t total = *value;
    for (uint64_t word = 0; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        word ^= '0' * each_byte;
        if ((word | (word + 6 * each_byte)) & 0xf0 * each_byte)
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
        total = total * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; at < end && (unsigned)(*at - '0') < 10; at++)
        total = total * 10 + (unsigned)(*at - '0');
    *value = total;
    return at;
}

// Written with no decimal mark, so that the locale does not matter.
static double scale_slowly(const char *digits, const char *end, char mark, int power)
{
    char text[LONGEST_NUMBER + 16];
    size_t length = 0;
    for (; digits < end; digits++)
        if (*digits != mark)
            text[length++] = *digits;
    snprintf(text + length, sizeof text - length, "e%d", power);
    return strtod(text, NULL);
}

static bool read_exponent(const char *at, const char *end, int *power)
{
    if ((*at | ' ') != 'e' || ++at == end)
        return false;
    bool negative = *at == '-';
    at += negative || *at == '+';
    uint64_t value = 0;
    if (at == end || end - at > 6 || read_digits(at, end, &value) != end)
        return false;
    *power += negative ? -(int)value : (int)value;
    return true;
}

bool number_parse(const char *text, size_t length, char mark, double *number)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (length == 0 || length > LONGEST_NUMBER)
        return false;
    const char *end = text + length, *first = text + ((*text == '-') | (*text == '+'));
    uint64_t digits = 0;
    const char *last = read_digits(first, end, &digits);
    ptrdiff_t count = last - first;
    int power = 0;
    if (last < end && *last == mark) {
        const char *fraction = last + 1;
        last = read_digits(fraction, end, &digits);
        power = (int)(fraction - last);
        count -= power;
    }
    if (count == 0 || (last < end && !read_exponent(last, end, &power)))
        return false;
    for (const char *at = first; count > EXACT_DIGITS && (*at == '0' || *at == mark); at++)
        count -= *at == '0';

    double value = NAN;
    if (count < 15 && power <= 0 && power >= -22)
        value = (double)(int64_t)digits / exact[-power];
    else if (count <= EXACT_DIGITS)
        value = digits ? scale(digits, power) : 0;
    if (isnan(value))
        value = scale_slowly(first, last, mark, power);
    *number = copysign(value, *text == '-' ? -1 : 1);
    return true;
}

// The top 64 bits of the product, made odd if any were lost.
static uint64_t multiply_to_odd(wide factor, uint64_t value)
{
    wide product = (factor >> 64) * value + ((wide)(uint64_t)factor * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

// The decimal with fewest digits that rounds to a positive double, by Giulietti's Schubfach method.
// It may end in zeros.
static uint64_t shortest_digits(uint64_t bits, int *power)
{
    uint64_t fraction = bits & (HIDDEN_BIT - 1);
    int biased = (int)(bits >> FRACTION_BITS);
    uint64_t significand = biased ? fraction | HIDDEN_BIT : fraction, odd = significand & 1;
    int exponent = (biased ? biased : 1) - EXPONENT_BIAS - FRACTION_BITS;
    bool lopsided = fraction == 0 && biased > 1;

    // The number and the ends of its rounding interval, in quarters of 10^power.
    *power = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = exponent + floor_log2_of_power(-*power) + 1;
    wide factor = powers[-*power - LOWEST_POWER] + 1;
    uint64_t low = multiply_to_odd(factor, (4 * significand - 2 + lopsided) << shift) + odd;
    uint64_t middle = multiply_to_odd(factor, 4 * significand << shift);
    uint64_t high = multiply_to_odd(factor, (4 * significand + 2) << shift) - odd;

    uint64_t digits = middle / 4, tens = digits / 10 * 10;
    bool shorter_down = low <= 4 * tens, shorter_up = 4 * tens + 40 <= high;
    bool down = low <= 4 * digits, up = 4 * digits + 4 <= high;
    bool nearer_up = middle + (digits & 1) > 4 * digits + 2;
    uint64_t longer = digits + (up & (nearer_up | !down));
    // Chosen by a mask, as no branch predictor can learn which it will be.
    uint64_t shorter = tens + 10 * (uint64_t)shorter_up,
             mask = -(uint64_t)(shorter_down != shorter_up);
    return (shorter & mask) | (longer & ~mask);
}

// Eight decimal digits, one a byte, with the leading one lowest.
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

// A number as d.ddd * 10^exponent.
struct figures {
    char first;
    wide rest; // sixteen characters, padded with zeros
    int count, exponent;
};

static struct figures find_figures(uint64_t bits)
{
    const uint64_t eight = 100000000, sixteen = eight * eight;
    int power = 0;
    uint64_t digits = shortest_digits(bits, &power);
    for (; digits < sixteen / 10; power--)
        digits *= 10;
    bool short_one = digits < sixteen;
    digits += 9 * digits * short_one;
    uint64_t high = spread_digits(digits / eight % eight), low = spread_digits(digits % eight);
    int padding = low ? __builtin_clzll(low) / 8 : high ? 8 + __builtin_clzll(high) / 8 : 16;
    return (struct figures){.first = (char)('0' + digits / sixteen),
                            .rest = (wide)(low | ZEROS) << 64 | (high | ZEROS),
                            .count = 17 - padding,
                            .exponent = power + 16 - short_one};
}

// Writes the figures with a point after the first `whole` of them, from 1 to 16.
static char *write_figures(char *text, const struct figures *figures, int whole)
{
    wide fraction = figures->rest >> 8 * (whole - 1);
    text[0] = figures->first;
    memcpy(text + 1, &figures->rest, sizeof(wide));
    text[whole] = '.';
    memcpy(text + whole + 1, &fraction, sizeof fraction);
    return text + (figures->count > whole ? figures->count + 1 : whole);
}

// For up to eight digits.
static char *write_whole(char *text, uint64_t value)
{
    uint64_t digits = spread_digits(value);
    int padding = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    digits = (digits | ZEROS) >> 8 * padding;
    memcpy(text, &digits, sizeof digits);
    return text + sizeof digits - padding;
}

char *number_format(char *text, double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    *text = '-';
    text += bits >> 63;
    double size = fabs(number);
    if (size < 1e8 && size == (double)(int32_t)size)
        return write_whole(text, (uint64_t)size);
    struct figures figures = find_figures(bits << 1 >> 1);
    if (figures.exponent >= 0 && figures.exponent < 16)
        return write_figures(text, &figures, figures.exponent + 1);
    if (figures.exponent < 0 && figures.exponent >= -5) {
        memset(text, '0', 8);
        text[1] = '.';
        text += 1 - figures.exponent;
        text[0] = figures.first;
        memcpy(text + 1, &figures.rest, sizeof(wide));
        return text + figures.count;
    }
    text = write_figures(text, &figures, 1);
    int power = abs(figures.exponent);
    *text++ = 'e';
    *text++ = figures.exponent < 0 ? '-' : '+';
    if (power >= 100)
        *text++ = (char)('0' + power / 100);
    *text++ = (char)('0' + power / 10 % 10);
    *text++ = (char)('0' + power % 10);
    return text;
}
