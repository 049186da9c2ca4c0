/* `lumet repl` and `lumet new`. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <getopt.h>

int lm_repl_command(lm_job *job) {
    const int status = job->feed.data ? lm_read_batch(job, lm_dataset_rows(job->feed.data)) : 0;
    return status ? status
                  : lm_ask(job, (lm_question){"repl",
                                              .words = {job->arguments->trusted ? "trusted" : ""},
                                              true, job->feed.inputs, job->feed.input_count});
}

int lm_new_command(int argc, char **argv) {
    static const struct option flags[] = {
        {"loss", no_argument, NULL, 'l'}, {"from", required_argument, NULL, 'f'}, {0}};
    lm_question question = {"new", .words = {NULL, "metric"}};
    int flag;
    while ((flag = getopt_long(argc, argv, ":", flags, NULL)) == 'l' || flag == 'f')
        question.words[flag == 'l' ? 1 : 2] = flag == 'l' ? "loss" : optarg;
    if (flag != -1 || optind != argc - 1) {
        lm_complain("new takes one name, and perhaps --loss or --from STOCK; see lumet new --help");
        return LM_EXIT_USAGE;
    }
    question.words[0] = argv[optind];
    const lm_job job = {
        .engine = lumet_open(&(lumet_config){sizeof(lumet_config), .on_message = lm_show_message})};
    const int status = job.engine ? lm_ask(&job, question) : !lm_complain("out of memory");
    lumet_close(job.engine);
    return status;
}
