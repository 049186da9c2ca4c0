#include "io/text/cell.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DIGITS = 1200, EXACT_DIGITS = 19, MOST_EXPONENT = 99999 };

__extension__ typedef unsigned __int128 uint128;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static lm_cell parse_word(const char *text) {
    static const struct {
        const char *word;
        lm_cell cell;
    } words[] = {
        {"true", {LM_CELL_BOOL, .integer = 1}},
        {"false", {LM_CELL_BOOL, .integer = 0}},
        {"nan", {LM_CELL_REAL, .real = NAN}},
        {"-nan", {LM_CELL_REAL, .real = NAN}},
        {"inf", {LM_CELL_REAL, .real = INFINITY}},
        {"+inf", {LM_CELL_REAL, .real = INFINITY}},
        {"-inf", {LM_CELL_REAL, .real = -INFINITY}},
        {"infinity", {LM_CELL_REAL, .real = INFINITY}},
        {"-infinity", {LM_CELL_REAL, .real = -INFINITY}},
    };
    static const char *const missing[] = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"};
    for (size_t i = 0; i < LM_LENGTH(words); i++)
        if ((text[0] | ' ') == words[i].word[0] && strcasecmp(text, words[i].word) == 0)
            return words[i].cell;
    for (size_t i = 0; i < LM_LENGTH(missing); i++)
        if (text[0] == missing[i][0] && strcmp(text, missing[i]) == 0)
            return (lm_cell){LM_CELL_MISSING, .real = NAN};
    return (lm_cell){LM_CELL_TEXT, .real = NAN};
}

/* The value is the digits from `first` to `past`, less any mark, times ten to the `exponent`. */
typedef struct decimal {
    const char *first, *past;
    int64_t count;
    uint64_t digits; /* as one integer, which wraps if there are more than EXACT_DIGITS */
    int exponent;
} decimal;

LM_INLINE int64_t scan_digits(const char **at, uint64_t *digits) {
    const char *first = *at;
    for (unsigned digit; (digit = (unsigned char)**at - (unsigned)'0') <= 9; ++*at)
        *digits = *digits * 10 + digit;
    return *at - first;
}

/* The same, eight at a time while there are so many: neighbours join in twos, fours, then all. */
LM_INLINE int64_t scan_eights(const char **at, const char *end, uint64_t *digits) {
    const char *first = *at;
    for (uint64_t word; end - *at >= 8; *at += 8) {
        memcpy(&word, *at, sizeof word);
        word = le64toh(word) ^ 0x3030303030303030U;
        if ((word | (word + 0x7676767676767676U)) & 0x8080808080808080U) /* a byte is over 9 */
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
        *digits = *digits * 100000000 + ((word * 10000 + (word >> 32)) & 0xffffffffU);
    }
    return *at - first;
}

LM_INLINE bool digits_are_exact(const decimal *number) {
    int64_t count = number->count;
    for (const char *at = number->first; count > EXACT_DIGITS && (*at == '0' || !is_digit(*at));)
        count -= *at++ == '0';
    return count <= EXACT_DIGITS;
}

__attribute__((noinline)) static double value_by_strtod(const char *first, const char *past,
                                                        int exponent) {
    char text[MOST_DIGITS + 16], *end = text; /* with no decimal mark, no locale matters */
    for (const char *at = first; at < past; at++)
        if (is_digit(*at))
            *end++ = *at;
    snprintf(end, 16, "e%d", exponent);
    return strtod(text, NULL);
}

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The nearest float64, as strtod gives it. A power of ten is a power of five times one of two. */
LM_INLINE double value_of(const decimal *number) {
    static const uint64_t fives[] = {1,
                                     5,
                                     25,
                                     125,
                                     625,
                                     3125,
                                     15625,
                                     78125,
                                     390625,
                                     1953125,
                                     9765625,
                                     48828125,
                                     244140625,
                                     1220703125,
                                     6103515625,
                                     30517578125,
                                     152587890625,
                                     762939453125,
                                     3814697265625,
                                     19073486328125,
                                     95367431640625,
                                     476837158203125,
                                     2384185791015625,
                                     11920928955078125,
                                     59604644775390625,
                                     298023223876953125,
                                     1490116119384765625,
                                     7450580596923828125};
    const int places = abs(number->exponent);
    if (places >= (int)LM_LENGTH(fives) || !digits_are_exact(number))
        return value_by_strtod(number->first, number->past, number->exponent);
    const uint64_t digits = number->digits, five = fives[places];
    const double two = power_of_two(number->exponent);
    if ((digits | five) >> 53 == 0 || digits == 0) { /* exact operands, so only one rounding */
        const double a = (double)(int64_t)digits, b = (double)(int64_t)five;
        return (number->exponent < 0 ? a / b : a * b) * two;
    }
    if (number->exponent >= 0)
        return (double)((uint128)digits * five) * two;
    /* The quotient gets 62 or 63 bits. Its last stands for any remainder, which breaks ties. */
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(five);
    const uint128 scaled = (uint128)digits << shift;
    const uint64_t quotient = (uint64_t)(scaled / five);
    const bool inexact = quotient * five != (uint64_t)scaled;
    return (double)(int64_t)(quotient | inexact) * power_of_two(number->exponent - shift);
}

/* Gives the end of an exponent such as e-05, or `at` if there is none. */
static const char *scan_exponent(const char *at, int *exponent) {
    const bool negative = at[1] == '-';
    const char *digit = at + 1 + (negative || at[1] == '+');
    if (!is_digit(*digit))
        return at;
    int size = 0;
    for (; is_digit(*digit); digit++)
        size = (int)lm_min(size * 10 + (*digit - '0'), MOST_EXPONENT);
    *exponent += negative ? -size : size;
    return digit;
}

const char *lm_scan_number(const char *text, const char *end, bool commas, lm_cell *cell) {
    const bool negative = text[0] == '-';
    const char *at = text + (negative || text[0] == '+');
    decimal number = {.first = at};
    lm_cell_kind kind = LM_CELL_INTEGER;
    lm_decimal_mark mark = LM_NO_MARK;
    number.count = scan_digits(&at, &number.digits);
    if (*at == '.' || (*at == ',' && commas)) {
        kind = LM_CELL_REAL;
        mark = *at++ == '.' ? LM_POINT : LM_COMMA;
        int64_t places = scan_eights(&at, end, &number.digits);
        places += scan_digits(&at, &number.digits);
        if (places == 3 && number.count >= 1 && number.count <= 3 && *number.first != '0' &&
            (*at | ' ') != 'e')
            mark = mark == LM_POINT ? LM_POINT_OR_THOUSANDS : LM_COMMA_OR_THOUSANDS;
        number.count += places;
        number.exponent = (int)-places;
    }
    if (number.count == 0 || number.count > MOST_DIGITS)
        return NULL;
    number.past = at;
    if ((*at | ' ') == 'e') {
        kind = LM_CELL_REAL;
        at = scan_exponent(at, &number.exponent);
    }
    if (kind == LM_CELL_INTEGER && digits_are_exact(&number) &&
        number.digits <= (uint64_t)INT64_MAX + negative) {
        *cell = (lm_cell){kind, .integer = (int64_t)(negative ? 0 - number.digits : number.digits)};
        return at;
    }
    const double size = value_of(&number);
    *cell = (lm_cell){kind == LM_CELL_REAL ? kind : LM_CELL_LONG_INTEGER, mark,
                      .real = negative ? -size : size};
    return at;
}

lm_cell lm_parse_cell(const char *text) {
    lm_cell cell;
    const char *end = text + strlen(text);
    return lm_scan_number(text, end, true, &cell) == end ? cell : parse_word(text);
}

bool lm_looks_formatted(const char *text) {
    static const char signs[] = "0123456789 +-.,'%$()"
                                "\u20ac\u00a3\u00a5\u00a0\u202f\u2212";
    return text[0] == '#' || (text[strspn(text, signs)] == '\0' && strpbrk(text, "0123456789"));
}

bool lm_looks_like_strings(const char *text) {
    const size_t length = strlen(text);
    return length >= 4 && text[0] == '[' && strchr("'\"", text[1]) &&
           strchr("'\"", text[length - 2]) && text[length - 1] == ']';
}

bool lm_looks_printed(const char *text) {
    static const char *const starts[] = {"tensor(", "array(", "Array(", "tf.Tensor(", "np.float",
                                         "np.int",  "[True",  "[False", "[ True"};
    for (size_t i = 0; i < LM_LENGTH(starts); i++)
        if (strncmp(text, starts[i], strlen(starts[i])) == 0)
            return true;
    const size_t length = strspn(text, "0123456789 \n+-.,e[]");
    const bool is_range = strchr(text, '-') && !strpbrk(text, "., "); /* as the ages [18-25] */
    return (text[0] == '[' && !text[length] && text[length - 1] == ']' && !is_range) ||
           lm_looks_like_strings(text);
}
