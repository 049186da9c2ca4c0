/* Sees that nothing which a run writes would replace something that it reads. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under any name: a link, or standard input. */
static bool is_same_file(const char *output, const char *input) {
    struct stat a, b;
    return input && stat(output, &a) == 0 && S_ISREG(a.st_mode) &&
           (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &b) : stat(input, &b)) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* `scripts` has a path on each line. */
static bool is_read(const lm_arguments *arguments, const char *output, const char *scripts) {
    bool found = false;
    for (size_t i = 0; i < arguments->data.file_count; i++)
        found |= is_same_file(output, arguments->data.files[i]);
    for (size_t i = 0; i < arguments->data.wanted_count; i++)
        found |= is_same_file(output, arguments->wanted[i].file);
    for (size_t length; (length = strcspn(scripts, "\n")) > 0; scripts += length + 1) {
        char *path = strndup(scripts, length);
        found |= is_same_file(output, path);
        free(path);
    }
    return found;
}

static bool is_state(const lm_arguments *arguments, const char *output) {
    bool found = arguments->save &&
                 (strcmp(output, arguments->save) == 0 || is_same_file(output, arguments->save));
    for (size_t i = 0; i < arguments->load_count; i++)
        found |= is_same_file(output, arguments->loads[i]);
    return found;
}

static int refuse(const char *flag, const char *path) {
    lm_complain("%s would replace %s, which this run uses; name another file", flag, path);
    return LM_EXIT_USAGE;
}

int lm_check_outputs(const lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    const char *scripts,
        *save = arguments->save, *report = arguments->report,
        *plot = arguments->plot && strcmp(arguments->plot, "-") != 0 ? arguments->plot : NULL;
    int status = lm_check_status(
        job, lm_ask_terminal(job->engine, (lm_question){"script_files", job->metric}, &scripts));
    if (status)
        return status;
    if (save && is_read(arguments, save, scripts))
        return refuse("--save", save);
    if (plot && (is_state(arguments, plot) || is_read(arguments, plot, scripts)))
        return refuse("--plot", plot);
    if (report && (is_state(arguments, report) || is_read(arguments, report, scripts) ||
                   (plot && strcmp(plot, report) == 0)))
        return refuse("--report", report);
    status = plot ? lm_ask(job, (lm_question){"check_ending", .words = {plot, "svg"}}) : 0;
    return status || !report
               ? status
               : lm_ask(job, (lm_question){"check_ending", .words = {report, "html"}});
}
