/* `lumet repl`, `lumet new` and `lumet test`. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <getopt.h>

int lm_repl_command(lm_job *job) {
    int status = job->feed.data ? lm_read_batch(job, lm_dataset_rows(job->feed.data)) : 0;
    status = status ? status : lm_name_columns(job);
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

static int run_specs(lm_job *job) {
    int status = 0;
    for (char **spec = job->arguments->specs; *spec; spec++) {
        const char *failed;
        const int own = lm_check_status(
            job, lm_ask_terminal(job->engine, (lm_question){"test", .words = {*spec}}, &failed));
        status = status ? status : own ? own : failed ? LM_EXIT_FAULT : 0;
    }
    return status;
}

int lm_test_command(int argc, char **argv) {
    if (argc > 1 && argv[1][0] != '-')
        return lm_with_job(&(lm_arguments){argv[0], .specs = argv + 1}, run_specs);
    lm_complain("test takes specs, as in: lumet test my_metric_spec.lua");
    return LM_EXIT_USAGE;
}
