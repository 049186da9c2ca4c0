#include "io/text/screening.h"

#include "io/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Whether text ends in a word, and not in the middle of one. */
static bool ends_in(const char *text, size_t length, const char *word) {
    const size_t size = strlen(word);
    if (length < size || strncasecmp(text + length - size, word, size) != 0)
        return false;
    const char *start = text + length - size;
    return start == text || strchr(" _-.", start[-1]) ||
           (start[-1] >= 'a' && *start >= 'A' && *start <= 'Z');
}

lm_heading lm_heading_of(const char *cell, size_t length) {
    static const char totals[][16] = {"totals",
                                      "subtotal",
                                      "sum",
                                      "all",
                                      "overall",
                                      "summe",
                                      "gesamt",
                                      "totale",
                                      "totaal",
                                      "somme",
                                      "suma",
                                      "gesamtergebnis",
                                      "\u0418\u0442\u043e\u0433\u043e",
                                      "\u5408\u8ba1",
                                      "\u5408\u8a08"},
                      means[][16] = {"mean", "average", "avg", "mittelwert", "moyenne", "promedio"};
    length -= length > 0 && cell[length - 1] == ':';
    if (length < 3 || (unsigned char)cell[0] < 'A')
        return LM_ORDINARY;
    if (ends_in(cell, length, "total") || (length > 6 && strncasecmp(cell, "total ", 6) == 0))
        return LM_TOTAL;
    for (size_t i = 0; length < sizeof *totals && i < LM_LENGTH(totals) + LM_LENGTH(means); i++) {
        const char *word = i < LM_LENGTH(totals) ? totals[i] : means[i - LM_LENGTH(totals)];
        if ((word[0] | ' ') == (cell[0] | ' ') && !word[length] &&
            strncasecmp(cell, word, length) == 0)
            return i < LM_LENGTH(totals) ? LM_TOTAL : LM_MEAN;
    }
    return LM_ORDINARY;
}

void lm_note_heading(lm_table *table, int64_t row, lm_heading heading) {
    lm_summaries *summaries = &table->summaries;
    if (heading != LM_ORDINARY && summaries->count++ < LM_MOST_SUSPECTS) {
        summaries->suspects[summaries->count - 1].row = row;
        summaries->suspects[summaries->count - 1].line = table->line;
        summaries->suspects[summaries->count - 1].heading = heading;
    }
}

static void add_number(lm_column_totals *totals, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    totals->hash = (totals->hash ^ bits ^ bits >> 32) * 0x100000001b3U + 1;
    totals->rises += totals->count > 0 && number > totals->last;
    totals->steps += totals->count > 0 && number == totals->last + 1;
    totals->least = totals->count > 0 ? fmin(totals->least, number) : number;
    totals->greatest = totals->count > 0 ? fmax(totals->greatest, number) : number;
    totals->largest = fmax(totals->largest, fabs(number));
    totals->has_fractions |= number != floor(number);
    totals->sum += totals->last = number;
    totals->nonzero += number != 0;
    totals->count++;
}

lm_column_totals *lm_add_up(lm_table *table, int64_t first, int64_t past) {
    lm_column_totals *totals = NULL;
    bool ok = lm_allocate_zeros(table->reader->error, &totals, table->used_count, sizeof *totals);
    for (int64_t row = 0; ok && row < past && (ok = lm_spool_start_row(&table->spool)); row++) {
        for (size_t i = 0; i < table->used_count; i++) {
            const lm_column_types *seen = &table->used[i];
            lm_spooled cell = {0};
            for (int64_t k = 0; k < seen->width && cell.kind != LM_SPOOLED_ABSENT; k++)
                cell = lm_spool_take(&table->spool);
            if (row >= first && seen->width == 1 && seen->column->use < LM_ANYTHING &&
                cell.kind <= LM_SPOOLED_DOUBTFUL)
                add_number(&totals[i],
                           cell.kind == LM_SPOOLED_INTEGER ? (double)cell.integer : cell.real);
        }
    }
    lm_spool_rewind(&table->spool);
    if (ok)
        return totals;
    free(totals);
    return NULL;
}

/* How many of a row's numbers could summarise those of other rows, and in what way. */
typedef struct likeness {
    size_t columns, sums, means, beyond;
    bool varies;
    int64_t fewest_terms;
} likeness;

static bool is_near(double shown, double exact, double tolerance) {
    const double rounding = shown == floor(shown) && fabs(shown) >= 10 ? 0.5 : 0;
    return fabs(shown - exact) <= fmax(tolerance * fabs(exact), rounding);
}

static bool compare_row(lm_table *table, int64_t row, int64_t first, int64_t past, double tolerance,
                        likeness *found) {
    lm_column_totals *own = lm_add_up(table, row, row + 1),
                     *others = own ? lm_add_up(table, first, past) : NULL;
    *found = (likeness){.fewest_terms = INT64_MAX};
    for (size_t i = 0; others && i < table->used_count; i++) {
        if (own[i].count == 0 || others[i].count < 2)
            continue;
        found->columns++;
        found->sums += is_near(own[i].sum, others[i].sum, tolerance);
        found->means += is_near(own[i].sum, others[i].sum / (double)others[i].count, tolerance);
        found->beyond += own[i].largest > others[i].largest;
        found->varies |= others[i].least < others[i].greatest;
        found->fewest_terms = lm_min(found->fewest_terms, others[i].nonzero);
    }
    free(own);
    free(others);
    return others != NULL;
}

/* The surer the heading, the less the numbers have to show. They may have been rounded. */
static bool is_summary(lm_heading heading, bool is_at_an_end, likeness found) {
    const bool all_sums = found.sums == found.columns && found.fewest_terms >= 2,
               all_means = found.means == found.columns && found.varies;
    if (found.columns == 0 || !is_at_an_end)
        return found.columns > 0 && heading == LM_TOTAL && all_sums && found.beyond > 0;
    switch (heading) {
    case LM_TOTAL: return found.sums > 0 || all_means || found.beyond == found.columns;
    case LM_MEAN: return all_means;
    case LM_ODD_ONE_OUT: return all_sums || (all_means && found.fewest_terms >= 4);
    default: return all_sums && found.columns > 1 && found.fewest_terms >= 4;
    }
}

bool lm_check_summaries(lm_table *table) {
    const lm_summaries *summaries = &table->summaries;
    const int64_t count = summaries->count;
    for (int64_t i = 0; i < lm_min(count, LM_MOST_SUSPECTS); i++) {
        const int64_t row = summaries->suspects[i].row;
        const lm_heading heading = summaries->suspects[i].heading;
        const bool is_first = count == 1 && row == 0,
                   is_last = count <= LM_MOST_SUSPECTS &&
                             summaries->suspects[0].row == table->rows - count;
        if (!is_first && !is_last && (heading != LM_TOTAL || i > 1))
            continue;
        const int64_t first = is_first            ? 1
                              : is_last || i == 0 ? 0
                                                  : summaries->suspects[i - 1].row + 1,
                      past = is_first  ? table->rows
                             : is_last ? table->rows - count
                                       : row;
        likeness found;
        if (!compare_row(table, row, first, past, heading > LM_MEAN ? 1e-3 : 0.02, &found))
            return false;
        if (is_summary(heading, is_first || is_last, found))
            return LM_BAD_FILE(table->reader,
                               "line %" PRId64
                               " seems to be a total or a mean of other rows; delete "
                               "it, or if it is a sample, give it another heading or place",
                               summaries->suspects[i].line);
    }
    return true;
}

const lm_column *lm_first_used(const lm_reader *reader) {
    const lm_column *column = reader->columns;
    while (column->use == LM_UNUSED_COLUMN)
        column++;
    return column;
}

const lm_column *lm_last_used(const lm_reader *reader) {
    const lm_column *column = reader->columns + reader->count - 1;
    while (column->use == LM_UNUSED_COLUMN)
        column--;
    return column;
}

bool lm_refuse_key(const lm_reader *reader, const lm_column *column) {
    return LM_BAD_FILE(reader,
                       "all its columns would be stacked as one input, but '%.100s' seems to be an "
                       "id; delete that column, or put all inputs in one file for --data",
                       column->name);
}

bool lm_is_named_like_a_key(const char *name) {
    static const char *const words[] = {"id", "idx", "index", "key", "row", "rowid", "timestamp"};
    for (size_t i = 0; i < LM_LENGTH(words); i++)
        if (ends_in(name, strlen(name), words[i]))
            return true;
    return false;
}

bool lm_is_named_id(const char *name) {
    return ends_in(name, strlen(name), "id");
}

bool lm_may_have_ids(const lm_reader *reader) {
    return reader->reading->pairs_files && reader->count > 0 && reader->columns->name[0] &&
           reader->columns->use == LM_UNUSED_COLUMN;
}

void lm_note_id(lm_reader *reader, const char *id, char delimiter) {
    const uint64_t prime = 0x100000001b3U;
    uint64_t hash = 1;
    size_t length = 0;
    while ((unsigned char)id[length] >= ' ' && id[length] != delimiter && id[length] != '"')
        length++;
    if (length > 2 && memcmp(id + length - 2, ".0", 2) == 0) /* as a whole float is written */
        length -= 2;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ hash >> 29 ^ (unsigned char)id[i]) * prime;
    reader->ids_in_order = (reader->ids_in_order ^ hash) * prime;
    reader->ids_in_any_order += (hash ^ hash >> 29) * hash;
}

bool lm_find_keys(lm_table *table) {
    enum { FEW = 3, MANY = 20 }; /* rows that could step by 1, or rise, by chance */
    lm_column_totals *totals = table->used_count > 1 ? lm_add_up(table, 0, table->rows) : NULL;
    const lm_column *key = NULL;
    for (size_t i = 0; totals && i < table->used_count; i++) {
        lm_column *column = table->used[i].column;
        const lm_column_totals *found = &totals[i];
        const bool is_headed = strcmp(table->used->column->name, "0") != 0;
        const bool may_be_key =
            i == 0 && !found->has_fractions && found->largest > 1 && found->least < found->greatest;
        const bool counts = (is_headed && table->rows >= FEW && found->least <= 1 &&
                             found->steps == table->rows - 1) ||
                            (table->rows >= MANY && found->rises == table->rows - 1);
        column->key_hash = i > 0 || (may_be_key && is_headed) ? found->hash : 0;
        if (!key && ((may_be_key && counts) ||
                     (!found->has_fractions && found->largest > 1 &&
                      lm_is_named_like_a_key(column->name)) ||
                     strcasecmp(column->name, "id") == 0))
            key = column;
    }
    free(totals);
    return key ? lm_refuse_key(table->reader, key) : totals || table->used_count < 2;
}
