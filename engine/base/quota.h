/* How much processor time Linux's control groups allow this process, as in a container. */
#ifndef LM_QUOTA_H
#define LM_QUOTA_H

/* The quota in processors, or infinity. `membership` is a file like /proc/self/cgroup, and `mounts`
 * a folder like /sys/fs/cgroup. It reads both versions of control groups. */
double lm_cpu_quota(const char *membership, const char *mounts);

#endif
