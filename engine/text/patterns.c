/* Perl-compatible patterns, through PCRE2. */
#include "text/text.h"

#include "base/threads.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { FIRST_STACK = 1 << 15, LARGEST_STACK = 1 << 28 };

typedef struct matcher {
    pcre2_match_data *found;
    pcre2_match_context *limits; /* NULL until the usual stack has proved too small */
    pcre2_jit_stack *stack;
} matcher;

typedef struct searching {
    lm_search search;
    pcre2_code *code;
    bool is_compiled;
    const char *replacement;
    matcher matchers[LM_MAX_THREADS];
} searching;

static int match(const searching *job, matcher *own, const char *text, size_t size, size_t from,
                 uint32_t options) {
    const int groups = (job->is_compiled ? pcre2_jit_match : pcre2_match)(
        job->code, (PCRE2_SPTR)text, size, from, options | PCRE2_NO_UTF_CHECK, own->found,
        own->limits);
    if (groups != PCRE2_ERROR_JIT_STACKLIMIT || own->limits ||
        !(own->limits = pcre2_match_context_create(NULL)))
        return groups;
    own->stack = pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, NULL);
    pcre2_jit_stack_assign(own->limits, NULL, own->stack);
    return match(job, own, text, size, from, options);
}

/* What `at` stands for in a replacement: a group, or with -1 its first byte. Gives its length. */
static size_t read_reference(const char *at, int *group) {
    *group = at[0] == '$' && at[1] >= '0' && at[1] <= '9' ? at[1] - '0' : -1;
    return *group >= 0 || (at[0] == '$' && at[1] == '$') ? 2 : 1;
}

static void write_replacement(const char *replacement, const char *text, const size_t *spans,
                              size_t groups, lm_writer *out) {
    int group;
    for (const char *at = replacement, *next; *at; at = next) {
        next = at + read_reference(at, &group);
        const size_t *span = spans + 2 * (size_t)lm_max(group, 0);
        if (group < 0)
            lm_write(out, at, 1);
        else if ((size_t)group < groups && span[0] < span[1])
            lm_write(out, text + span[0], span[1] - span[0]);
    }
}

/* As in Python, a match may be empty, but not twice in one place. */
static void search_row(void *settings, int worker, const char *text, size_t size, lm_writer *out) {
    searching *job = settings;
    matcher *own = &job->matchers[worker];
    if (!own->found && !(own->found = pcre2_match_data_create_from_pattern(job->code, NULL))) {
        out->fault = "there is no memory to match the pattern";
        return;
    }
    const size_t *spans = pcre2_get_ovector_pointer(own->found);
    const bool keeps_gaps = job->search >= LM_SPLIT;
    size_t done = 0;
    int groups;
    for (uint32_t options = 0; (groups = match(job, own, text, size, done, options)) > 0;) {
        if (keeps_gaps)
            lm_write(out, text + done, spans[0] - done);
        else
            lm_write(out, text + spans[0], spans[1] - spans[0]);
        if (job->search == LM_REPLACE)
            write_replacement(job->replacement, text, spans, (size_t)groups, out);
        else
            lm_end_piece(out);
        if (job->search == LM_FIND_FIRST)
            return;
        options = spans[0] == spans[1] ? PCRE2_NOTEMPTY_ATSTART : 0;
        done = spans[1];
    }
    if (groups != PCRE2_ERROR_NOMATCH)
        out->fault = "the pattern has too many ways to match; nest fewer repeats in it";
    if (keeps_gaps) {
        lm_write(out, text + done, size - done);
        lm_end_piece(out);
    }
}

static bool check_replacement(lm_context *context, const searching *job) {
    uint32_t groups = 0;
    pcre2_pattern_info(job->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    int group = -1;
    for (const char *at = job->replacement; at && *at && group <= (int)groups;)
        at += read_reference(at, &group);
    return group <= (int)groups ||
           LM_FAIL(&context->error, LUMET_ESCRIPT,
                   "the pattern has no group $%d; for a dollar sign, write $$", group);
}

lm_pieces lm_search_text(lm_context *context, lm_texts texts, lm_search search, const char *pattern,
                         const char *replacement) {
    int fault;
    size_t place;
    searching job = {search,
                     pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &fault, &place,
                                   NULL),
                     .replacement = replacement};
    lm_pieces pieces = {0};
    if (!job.code) {
        PCRE2_UCHAR why[128];
        pcre2_get_error_message(fault, why, sizeof why);
        lm_set_error(&context->error, LUMET_ESCRIPT, "the pattern is wrong after '%.*s': %s",
                     (int)lm_min((int64_t)place, 200), pattern, (const char *)why);
    } else if (check_replacement(context, &job)) {
        job.is_compiled = pcre2_jit_compile(job.code, PCRE2_JIT_COMPLETE) == 0;
        pieces = lm_make_pieces(context, texts, search_row, &job, LUMET_UINT8);
    }
    for (matcher *own = job.matchers; own < job.matchers + context->threads; own++) {
        pcre2_match_data_free(own->found);
        pcre2_match_context_free(own->limits);
        pcre2_jit_stack_free(own->stack);
    }
    pcre2_code_free(job.code);
    return pieces;
}
