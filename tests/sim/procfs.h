/* Facts about a traced thread that only /proc has. */
#ifndef SIM_PROCFS_H
#define SIM_PROCFS_H

#include <sys/types.h>

#include "support.h"

/* Nanoseconds on a CPU; wall time where the kernel keeps no scheduler statistics. */
uint64_t procfs_run_time(pid_t tid);
uint64_t procfs_entry_point(pid_t pid);
bool procfs_catches(pid_t tid, int signal);
void procfs_name(pid_t tid, char *name, size_t size);

#endif
