#include "base/quota.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file's first two whole numbers. "max", and whatever is absent, give 0. */
static void read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[2 * PATH_MAX], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    numbers[0] = (double)strtoll(line, &rest, 10);
    numbers[1] = (double)strtoll(rest, NULL, 10);
}

static double quota_in(const char *folder, bool is_version_2) {
    double quota[2], period[2];
    read_numbers(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (is_version_2)
        period[0] = quota[1];
    else
        read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? quota[0] / period[0] : INFINITY;
}

/* A group is bound by those above it too. Going up also finds the quota of a container whose own
 * group is mounted as the root, while `group` is the path that it has outside. */
static double least_quota(const char *mounts, const char *controllers, char *group) {
    double least = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/%s%s", mounts, controllers, group);
        least = fmin(least, quota_in(folder, controllers[0] == '\0'));
    }
    return least;
}

static bool lists_cpu(const char *controllers) {
    char list[256];
    snprintf(list, sizeof list, ",%s,", controllers);
    return strstr(list, ",cpu,") != NULL;
}

double lm_cpu_quota(const char *membership, const char *mounts) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INFINITY;
    double least = INFINITY;
    /* Each line is "id:controllers:group". Version 2 lists no controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || (controllers[0] && !lists_cpu(controllers)))
            continue;
        group[strcspn(group, "\n")] = '\0';
        least = fmin(least, least_quota(mounts, controllers[0] ? "cpu" : "", group));
    }
    fclose(file);
    return least;
}
