/* What some code was written in or made by, as far as advice depends on it. */
#ifndef PF_REPORT_LANGUAGE_H
#define PF_REPORT_LANGUAGE_H

#include "process/space.h"

enum pf_language {
	PF_LANGUAGE_OTHER,
	PF_LANGUAGE_RUST,
	PF_LANGUAGE_GO,
	PF_LANGUAGE_JAVA,
	PF_LANGUAGE_LUAJIT,
	PF_LANGUAGE_COUNT,
};

/* By the runtime that the process has loaded. */
enum pf_language pf_language_of_jit(const struct pf_space *space);

/* `object` may be NULL. */
enum pf_language pf_language_of_object(struct pf_object *object);

/* The compiler's options that keep frame pointers, and that write CFI. */
const char *pf_frame_pointer_option(enum pf_language language);
const char *pf_cfi_option(enum pf_language language);

#endif
