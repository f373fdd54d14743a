/* The command that repairs a recording: the pebs-fixup that is installed beside this program. */
#ifndef PF_WRAPPER_FIXUP_H
#define PF_WRAPPER_FIXUP_H

#include "wrapper/child.h"
#include "wrapper/request.h"

/* All but its input and output. Exits if it cannot be made, so ask before recording. */
struct pf_words pf_fixup_command(const struct pf_request *request);

/* The user's own, or NULL. */
const char *pf_fixup_options(void);

/* By its status; one that fails a gate has still written its output. */
bool pf_fixup_has_failed(int status);

#endif
