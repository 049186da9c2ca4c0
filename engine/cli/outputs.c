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

int lm_check_outputs(const lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    const char *scripts,
        *save = arguments->save,
        *plot = arguments->plot && strcmp(arguments->plot, "-") != 0 ? arguments->plot : NULL;
    const int status = lm_check_status(
        job, lm_ask_terminal(job->engine, (lm_question){"script_files", job->metric}, &scripts));
    if (status)
        return status;
    bool plot_is_state = plot && save && (strcmp(plot, save) == 0 || is_same_file(plot, save));
    for (size_t i = 0; plot && i < arguments->load_count; i++)
        plot_is_state |= is_same_file(plot, arguments->loads[i]);
    const bool saves_over = save && is_read(arguments, save, scripts);
    if (!saves_over && !(plot && (plot_is_state || is_read(arguments, plot, scripts))))
        return plot ? lm_ask(job, (lm_question){"check_plot", .words = {plot}}) : 0;
    lm_complain("%s would replace %s, which this run uses; name another file",
                saves_over ? "--save" : "--plot", saves_over ? save : plot);
    return LM_EXIT_USAGE;
}
