/* Runs perf record, and then repairs in place each file or directory that it has written. */
#ifndef PF_WRAPPER_RECORD_FILES_H
#define PF_WRAPPER_RECORD_FILES_H

#include "wrapper/fixup.h"

/* Returns perf's status, as of wait(). If `fixup` is NULL, only earlier originals are seen to. */
int pf_record_files(char *const *perf, const struct pf_request *request, struct pf_words *fixup);

#endif
