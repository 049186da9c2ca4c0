#include "io/atomic_file.h"

#include "testing.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[32], bytes[1 << 16];
static lm_error error;

static int start_with_old_file(void **state LM_UNUSED) {
    strcpy(folder, "/tmp/lumet-saving-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || !lm_write_atomically("saved", "old", 3, &error);
}

/* This fails if anything else has been left there. */
static int remove_folder(void **state LM_UNUSED) {
    return unlink("saved") || rmdir(folder);
}

static off_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static int fatal_signal;

static void die(int number LM_UNUSED) {
    raise(fatal_signal);
}

/* The limit on a file's size stops the save half way, and the handler then ends the process. */
static void a_signal_half_way_leaves_the_old_file_alone(void **state LM_UNUSED) {
    const int signals[] = {SIGINT, SIGTERM, SIGKILL};
    for (size_t i = 0; i < LM_LENGTH(signals); i++) {
        fatal_signal = signals[i];
        const pid_t child = fork();
        if (child == 0) {
            signal(fatal_signal, SIG_DFL);
            signal(SIGXFSZ, die);
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof bytes / 2, sizeof bytes / 2});
            lm_write_atomically(i == 0 ? "new" : "saved", bytes, sizeof bytes, &error);
            _exit(0);
        }
        int ending;
        assert_int_equal(waitpid(child, &ending, 0), child);
        assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == fatal_signal);
        assert_int_equal(size_of("saved"), 3);
    }
}

static void a_save_removes_what_a_dead_writer_left_but_not_a_live_one(void **state LM_UNUSED) {
    const int other = open("saved.lumet-0.tmp", O_WRONLY | O_CREAT, 0600);
    assert_int_equal(flock(other, LOCK_EX), 0);
    assert_true(lm_write_atomically("saved", bytes, 5, &error));
    assert_int_equal(size_of("saved"), 5);
    assert_int_equal(size_of("saved.lumet-0.tmp"), 0);
    close(other);
    assert_true(lm_write_atomically("saved", bytes, 7, &error));
    assert_int_equal(size_of("saved"), 7);
    assert_int_equal(size_of("saved.lumet-0.tmp"), -1);
}

static void permissions_and_links_are_kept(void **state LM_UNUSED) {
    assert_int_equal(chmod("saved", 0640) || symlink("saved", "link"), 0);
    assert_true(lm_write_atomically("link", bytes, 9, &error));
    struct stat status = {0};
    assert_int_equal(unlink("link") || stat("saved", &status), 0);
    assert_int_equal(status.st_size, 9);
    assert_int_equal(status.st_mode & 0777, 0640);
}

static void a_missing_folder_is_named(void **state LM_UNUSED) {
    assert_false(lm_write_atomically("nowhere/saved", bytes, 1, &error));
    assert_non_null(strstr(error.message, "nowhere/saved: No such file"));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, start_with_old_file, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_signal_half_way_leaves_the_old_file_alone),
        IN_FOLDER(a_save_removes_what_a_dead_writer_left_but_not_a_live_one),
        IN_FOLDER(permissions_and_links_are_kept),
        IN_FOLDER(a_missing_folder_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
