#include "io/cell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DIGITS = 400, EXACT_DIGITS = 19 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static lm_cell parse_word(const char *text) {
    static const struct {
        const char *word;
        lm_cell_kind kind;
        double value;
    } words[] = {
        {"true", LM_CELL_BOOL, 1},
        {"false", LM_CELL_BOOL, 0},
        {"nan", LM_CELL_REAL, NAN},
        {"-nan", LM_CELL_REAL, NAN},
        {"inf", LM_CELL_REAL, INFINITY},
        {"+inf", LM_CELL_REAL, INFINITY},
        {"-inf", LM_CELL_REAL, -INFINITY},
        {"infinity", LM_CELL_REAL, INFINITY},
        {"-infinity", LM_CELL_REAL, -INFINITY},
    };
    static const char *const missing[] = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"};
    for (size_t i = 0; i < LM_LENGTH(words); i++)
        if ((text[0] | ' ') == words[i].word[0] && strcasecmp(text, words[i].word) == 0)
            return (lm_cell){words[i].kind, LM_NO_MARK, words[i].value == 1, words[i].value};
    for (size_t i = 0; i < LM_LENGTH(missing); i++)
        if (text[0] == missing[i][0] && strcmp(text, missing[i]) == 0)
            return (lm_cell){.kind = LM_CELL_MISSING, .real = NAN};
    return (lm_cell){.kind = LM_CELL_TEXT, .real = NAN};
}

typedef struct decimal {
    const char *whole, *fraction;
    int whole_digits, fraction_digits;
    int significant_digits;
    uint64_t digits; /* all of them as one integer, if there are no more than EXACT_DIGITS */
    int exponent;    /* of that integer */
} decimal;

static int scan_digits(const char **at, decimal *number) {
    int count = 0;
    for (; is_digit(**at) && count <= MOST_DIGITS; (*at)++, count++) {
        number->significant_digits += number->significant_digits > 0 || **at != '0';
        number->digits = number->digits * 10 + (uint64_t)(**at - '0');
    }
    return count;
}

static double value_of(const decimal *number) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    /* With both factors exact, one operation rounds correctly, and strtod can be spared. */
    if (number->significant_digits <= EXACT_DIGITS && number->digits >> 53 == 0 &&
        abs(number->exponent) < (int)LM_LENGTH(powers))
        return number->exponent < 0 ? (double)number->digits / powers[-number->exponent]
                                    : (double)number->digits * powers[number->exponent];
    char text[2 * MOST_DIGITS + 16]; /* with no decimal mark, the locale does not matter */
    snprintf(text, sizeof text, "%.*s%.*se%d", number->whole_digits, number->whole,
             number->fraction_digits, number->fraction, number->exponent);
    return strtod(text, NULL);
}

lm_cell lm_parse_cell(const char *text, bool exactly) {
    const bool negative = text[0] == '-';
    const char *at = text + (negative || text[0] == '+');
    decimal number = {.whole = at, .fraction = ""};
    lm_cell cell = {.kind = LM_CELL_INTEGER};
    number.whole_digits = scan_digits(&at, &number);
    if (*at == '.' || *at == ',') {
        cell = (lm_cell){LM_CELL_REAL, *at == '.' ? LM_POINT : LM_COMMA};
        number.fraction = ++at;
        number.fraction_digits = scan_digits(&at, &number);
        number.exponent = -number.fraction_digits;
        if (cell.mark == LM_COMMA && !*at && number.fraction_digits == 3 &&
            number.whole_digits <= 3 && is_digit(*number.whole) && *number.whole != '0')
            cell.mark = LM_COMMA_OR_THOUSANDS;
    }
    if ((*at == 'e' || *at == 'E') && is_digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *end;
        number.exponent += (int)lm_max(-99999, lm_min(strtol(at + 1, &end, 10), 99999));
        cell.kind = LM_CELL_REAL;
        at = end;
    }
    if (*at || number.whole_digits + number.fraction_digits == 0)
        return parse_word(text);
    if (cell.kind == LM_CELL_INTEGER && (number.significant_digits > EXACT_DIGITS ||
                                         number.digits > (uint64_t)INT64_MAX + negative))
        cell.kind = LM_CELL_LONG_INTEGER;
    cell.integer = (int64_t)(negative ? 0 - number.digits : number.digits);
    if (exactly)
        cell.real = negative ? -value_of(&number) : value_of(&number);
    return cell;
}

bool lm_looks_formatted(const char *text) {
    static const char signs[] = "0123456789 +-.,'%$()"
                                "\u20ac\u00a3\u00a5\u00a0\u202f\u2212";
    return text[0] == '#' || (text[strspn(text, signs)] == '\0' && strpbrk(text, "0123456789"));
}
