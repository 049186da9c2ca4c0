/* `lumet list` and `lumet show`. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <string.h>

/* Longer names push their summary along, so that a few do not widen every line. */
enum { NAME_WIDTH = 26 };

static int list(const lm_job *job, const char *word) {
    const lumet_stock *found;
    size_t count;
    const int status = lm_check_status(job, lumet_stock_search(job->engine, word, &found, &count));
    if (!status && count == 0) {
        lm_complain("no stock metric matches '%s'; `lumet list` shows them all", word);
        return LM_EXIT_FAULT;
    }
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(found[i].field, found[i - 1].field) != 0)
            printf("%s%s:\n", i > 0 ? "\n" : "", found[i].field);
        printf("  %-*s  %s", NAME_WIDTH, found[i].name, found[i].summary);
        if (found[i].elsewhere)
            printf(" (%s)", found[i].elsewhere);
        putchar('\n');
    }
    return status;
}

static int show(const lm_job *job, const char *name) {
    const char *source;
    const int status = lm_check_status(job, lumet_stock_source(job->engine, name, &source));
    if (!status)
        fputs(source, stdout);
    return status;
}

static int with_word(int argc, char **argv, int fewest,
                     int (*command)(const lm_job *job, const char *word)) {
    if (argc - 1 < fewest || argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        lm_complain("%s takes %s; see lumet %s --help", argv[0],
                    fewest ? "one name" : "one word at most", argv[0]);
        return LM_EXIT_USAGE;
    }
    const lm_job job = {.engine = lumet_open(NULL)};
    const int status = job.engine ? command(&job, argv[1]) : !lm_complain("out of memory");
    lumet_close(job.engine);
    return status;
}

int lm_list_command(int argc, char **argv) {
    return with_word(argc, argv, 0, list);
}

int lm_show_command(int argc, char **argv) {
    return with_word(argc, argv, 1, show);
}
