/* What a name leads to. The answers go by a file's identity and contents, never by its spelling. */
#ifndef PF_CLI_FILES_H
#define PF_CLI_FILES_H

#include <stdbool.h>

/* The descriptor, from a shell's redirection, that writes to this file, pipe or socket; or -1. */
int pf_inherited_descriptor(const char *path);

/* Whether it is a regular file that starts as perf.data does. */
bool pf_holds_recording(const char *path);

/* Whether `perf record --threads` or `--kcore` wrote this directory. */
bool pf_is_recording_directory(const char *path);

#endif
