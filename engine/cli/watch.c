/* --watch: runs a command again whenever a file that it reads is saved. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static uint64_t stamp_of(const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return 0;
    return (uint64_t)status.st_mtim.tv_sec * 1000000007 + (uint64_t)status.st_mtim.tv_nsec +
           (uint64_t)status.st_size * 31 + status.st_ino;
}

/* All the Lua in a script's folder counts, since the script may require any of it. */
static uint64_t stamp_of_scripts(const char *name) {
    const char *ending = strstr(name, ".lua"), *start = name + strcspn(name, "=/.(");
    start = *start == '=' ? start + 1 : name;
    char *path = ending && ending >= start ? strndup(start, (size_t)(ending + 4 - start)) : NULL,
         *pattern;
    const char *slash = path ? strrchr(path, '/') : NULL;
    uint64_t stamp = stamp_of(path);
    glob_t found;
    if (path && asprintf(&pattern, "%.*s*.lua", slash ? (int)(slash + 1 - path) : 0, path) > 0) {
        if (glob(pattern, 0, NULL, &found) == 0) {
            for (size_t i = 0; i < found.gl_pathc; i++)
                stamp += stamp_of(found.gl_pathv[i]);
            globfree(&found);
        }
        free(pattern);
    }
    free(path);
    return stamp;
}

static uint64_t stamp_of_all(const lm_arguments *arguments) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < arguments->metric_count; i++)
        stamp += stamp_of_scripts(arguments->metrics[i].text);
    for (size_t i = 0; i < arguments->data.file_count; i++)
        stamp += stamp_of(arguments->data.files[i]);
    for (size_t i = 0; i < arguments->data.wanted_count; i++)
        stamp += stamp_of(arguments->wanted[i].file);
    return stamp;
}

static void rest(void) {
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
}

int lm_watch_job(lm_arguments *arguments, int (*command)(lm_job *job)) {
    for (;;) {
        const uint64_t stamp = stamp_of_all(arguments);
        /* In a process of its own, a run that never ends can give way to the next save. */
        pid_t child = fork();
        if (child == 0)
            return lm_with_job(arguments, command);
        if (child < 0)
            return !lm_complain("cannot start a process");
        for (; stamp_of_all(arguments) == stamp; rest()) {
            if (child && waitpid(child, NULL, WNOHANG) == child) {
                lm_tell("waiting for a save; Ctrl-C stops");
                child = 0;
            }
        }
        if (child && kill(child, SIGTERM) == 0)
            waitpid(child, NULL, 0);
        rest(); /* editors save in several steps */
    }
}
