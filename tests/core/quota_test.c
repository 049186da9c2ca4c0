#include "base/quota.h"

#include "base/threads.h"
#include "testing.h"

#include <ftw.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[32];

static int enter_new_folder(void **state LM_UNUSED) {
    strcpy(folder, "/tmp/lumet-quota-XXXXXX");
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status LM_UNUSED, int kind LM_UNUSED,
                        struct FTW *place LM_UNUSED) {
    return remove(path);
}

static int remove_folder(void **state LM_UNUSED) {
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *parent = strndup(path, (size_t)(slash - path));
        mkdir(parent, 0700);
        free(parent);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static double quota(void) {
    return lm_cpu_quota("cgroup", "fs");
}

static void version_2_takes_the_least_on_the_way_up(void **state LM_UNUSED) {
    put("cgroup", "0::/pods/pod:7/job\n");
    put("fs/pods/pod:7/job/cpu.max", "max 100000\n");
    assert_true(isinf(quota()));
    put("fs/pods/cpu.max", "800000 100000\n");
    put("fs/pods/pod:7/cpu.max", "125000 50000\n");
    assert_true(quota() == 2.5);
    put("cgroup", "0::/\n");
    put("fs/cpu.max", "50000 100000\n");
    assert_true(quota() == 0.5);
}

static void version_1_reads_only_the_cpu_controller(void **state LM_UNUSED) {
    put("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n1:name=systemd:/other\n0::/\n");
    put("fs/cpu/other/cpu.cfs_quota_us", "100000\n");
    put("fs/cpu/other/cpu.cfs_period_us", "100000\n");
    put("fs/cpu/job/cpu.cfs_quota_us", "-1\n");
    put("fs/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_true(isinf(quota()));
    put("fs/cpu/job/cpu.cfs_quota_us", "300000\n");
    assert_true(quota() == 3);
}

static void a_container_may_see_its_own_group_as_the_root(void **state LM_UNUSED) {
    put("cgroup", "3:cpuacct,cpu:/docker/f00d\n");
    put("fs/cpu/cpu.cfs_quota_us", "150000\n");
    put("fs/cpu/cpu.cfs_period_us", "100000\n");
    assert_true(quota() == 1.5);
}

static void missing_or_odd_files_set_no_quota(void **state LM_UNUSED) {
    assert_true(isinf(quota()));
    put("cgroup", "nonsense\n\n0:\n0::/");
    const char *const odd[] = {"", "100000", "100000 0", "lots 100000"};
    for (size_t i = 0; i < LM_LENGTH(odd); i++) {
        put("fs/cpu.max", odd[i]);
        assert_true(isinf(quota()));
    }
}

static void the_default_follows_affinity_unless_it_is_set(void **state LM_UNUSED) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    unsetenv("LUMET_THREADS");
    assert_int_equal(lm_default_threads(), 1);
    setenv("LUMET_THREADS", "5", 1);
    assert_int_equal(lm_default_threads(), 5);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(version_2_takes_the_least_on_the_way_up),
        IN_FOLDER(version_1_reads_only_the_cpu_controller),
        IN_FOLDER(a_container_may_see_its_own_group_as_the_root),
        IN_FOLDER(missing_or_odd_files_set_no_quota),
        cmocka_unit_test(the_default_follows_affinity_unless_it_is_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
