/* The new file is written with no name, so that the system removes it however the process ends.
 * Only a name can be renamed, so it then gets a temporary one for an instant, with signals held.
 * Where the file system has no nameless files, as on NFS, it has that name throughout. Its writer
 * keeps it locked, by which the next save can tell one that a kill has left, and remove it. */
#include "io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct saving {
    const char *target;
    const struct stat *old; /* or NULL */
    const char *bytes;
    size_t size;
} saving;

static bool fill(int file, const saving *task) {
    if (task->old && fchmod(file, task->old->st_mode & 0777) != 0)
        return false;
    for (size_t done = 0; done < task->size;) {
        const ssize_t written = write(file, task->bytes + done, task->size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)lm_max(written, 0);
    }
    return fsync(file) == 0;
}

static int open_nameless(const char *target LM_UNUSED) {
#ifdef O_TMPFILE
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", target);
    return open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#else
    return -1;
#endif
}

static bool give_name(int file, const char *name) {
    char handle[40];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", file);
    return linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool has_name(int file, const char *name) {
    struct stat opened, named;
    return fstat(file, &opened) == 0 && lstat(name, &named) == 0 && opened.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *name) {
    const int file = open(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    if (flock(file, LOCK_EX | LOCK_NB) == 0 && has_name(file, name))
        unlink(name);
    close(file);
}

/* Gives the first free temporary name to `nameless`, or if that is -1 to a new file. The result is
 * that file, locked; or -1. */
static int take_temporary_name(const char *target, int nameless, char *name, size_t room) {
    if (nameless >= 0)
        flock(nameless, LOCK_EX);
    for (unsigned attempt = 0;; attempt++) {
        snprintf(name, room, "%s.lumet-%u.tmp", target, attempt);
        remove_if_abandoned(name);
        const int file = nameless < 0 ? open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                         : give_name(nameless, name) ? nameless
                                                     : -1;
        if (file < 0 && errno == EEXIST)
            continue;
        if (file < 0 || file == nameless)
            return file;
        flock(file, LOCK_EX);
        if (has_name(file, name)) /* or another save took it for abandoned just now */
            return file;
        close(file);
    }
}

static int failure_unless(bool ok) {
    return ok ? 0 : errno;
}

/* This and the next give 0, or an errno. `nameless` has been filled, or is -1. */
static int save_by_renaming(const saving *task, int nameless) {
    char name[PATH_MAX + 32];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int file = take_temporary_name(task->target, nameless, name, sizeof name);
    const int failure = failure_unless(file >= 0 && (file == nameless || fill(file, task)) &&
                                       rename(name, task->target) == 0);
    if (failure && file >= 0)
        unlink(name);
    if (file >= 0 && file != nameless)
        close(file);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static int save(const saving *task) {
    const int file = open_nameless(task->target);
    if (file < 0)
        return save_by_renaming(task, -1);
    int failure = failure_unless(fill(file, task));
    const bool is_filled = failure == 0;
    if (is_filled && (task->old || !give_name(file, task->target)))
        failure = save_by_renaming(task, file);
    close(file);
    return is_filled && failure ? save_by_renaming(task, -1) : failure; /* as with no /proc */
}

bool lm_write_atomically(const char *path, const void *bytes, size_t size, lm_error *error) {
    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path; /* a link stays a link */
    struct stat old;
    const bool exists = stat(target, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return LM_FAIL(error, LUMET_EFILE, "cannot save to %s: it is not an ordinary file", path);
    const int failure = save(&(saving){target, exists ? &old : NULL, bytes, size});
    return failure == 0 || LM_FAIL(error, LUMET_EFILE, "cannot save to %s: %s%s", path,
                                   strerror(failure), exists ? "; the old file is as it was" : "");
}
