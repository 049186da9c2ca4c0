#include "cli/commands.h"

#include "cli/terminal.h"
#include "help_pages.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

typedef struct command {
    const char *name, *summary, *help;
    int (*run)(lm_job *job);
    const char *own_flags; /* beyond those that all commands with data take */
    int (*run_without_data)(int argc, char **argv);
} command;

static const command commands[] = {
    {"run", "compute metrics on data files", run_help, lm_run_command,
     " batch save load profile explain by ci resample resamples seed worst require csv plot report "
     "watch debug "},
    {"compare", "compare a model with others", compare_help, lm_run_command,
     " batch baseline by ci resample resamples seed worst require fail-if-worse csv plot report "
     "watch debug "},
    {"grad", "print a loss's gradient", grad_help, lm_grad_command, " hessian watch debug "},
    {"check", "look for faults in a script", check_help, lm_check_command, " watch "},
    {"repl", "open a Lua prompt, with data loaded", repl_help, lm_repl_command, ""},
    {"new", "write a script to start from", new_help, .run_without_data = lm_new_command},
    {"test", "run a script's spec", test_help, .run_without_data = lm_test_command},
    {"list", "find stock metrics and losses", list_help, .run_without_data = lm_list_command},
    {"show", "print a stock metric's source", show_help, .run_without_data = lm_show_command},
};

static void print_usage(FILE *out) {
    fputs("lumet runs metrics and losses that are written in Lua.\n\n", out);
    for (size_t i = 0; i < LM_LENGTH(commands); i++)
        fprintf(out, "  lumet %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("  lumet --version  show the version, instruction set and threads\n\n"
          "For flags and examples: lumet COMMAND --help\n",
          out);
}

static int print_version(void) {
    lumet_engine *engine = lumet_open(NULL);
    if (!engine)
        return !lm_complain("out of memory");
    printf("lumet %s\ninstruction set: %s\nthreads: %d\n", lumet_version(),
           lumet_instruction_set(engine), lumet_threads(engine));
    lumet_close(engine);
    return 0;
}

static int run_command(const command *chosen, int argc, char **argv) {
    lm_arguments arguments;
    int status = lm_parse_arguments(argc, argv, chosen->own_flags, &arguments) ? 0 : LM_EXIT_USAGE;
    if (!status && arguments.help)
        printf("%s\n%s", chosen->help, data_help);
    else if (!status)
        status = (arguments.watch ? lm_watch_job : lm_with_job)(&arguments, chosen->run);
    lm_free_arguments(&arguments);
    return status;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_without_data(const command *chosen, int argc, char **argv) {
    if (!asks_for_help(argv[argc - 1]))
        return chosen->run_without_data(argc, argv);
    fputs(chosen->help, stdout);
    return 0;
}

static int dispatch(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--version") == 0)
        return print_version();
    for (size_t i = 0; i < LM_LENGTH(commands); i++)
        if (strcmp(first, commands[i].name) == 0)
            return (commands[i].run ? run_command : run_without_data)(&commands[i], argc - 1,
                                                                      argv + 1);
    const bool asked = asks_for_help(first) || strcmp(first, "help") == 0;
    if (!asked && first[0])
        lm_complain("there is no command '%s'", first);
    print_usage(asked ? stdout : stderr);
    return asked ? 0 : LM_EXIT_USAGE;
}

/* Every shard is open at once. */
static void allow_more_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* A wheel has the program as a library, which python/launcher.py calls. */
__attribute__((visibility("default"))) int main(int argc, char **argv) {
    allow_more_files();
    signal(SIGXFSZ, SIG_IGN); /* a file that may grow no more is an error like a full disk */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    const int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    lm_complain("cannot write the results: %s", strerror(errno));
    return LM_EXIT_FAULT;
}
