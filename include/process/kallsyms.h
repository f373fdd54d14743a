/* The names of the recorded kernel's functions. */
#ifndef PF_PROCESS_KALLSYMS_H
#define PF_PROCESS_KALLSYMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/build_id.h"

#define PF_KERNEL_PATH "[kernel.kallsyms]"

/* What a recording says of its kernel. Any member may be empty. */
struct pf_kernel {
	char release[128];
	struct pf_build_id build_id;
	/* A symbol, and where it was: each boot loads the kernel elsewhere. */
	char landmark[32];
	uint64_t landmark_address;
};

struct pf_kallsyms {
	struct pf_kernel_symbol *symbols; /* by address, as recorded */
	size_t count, capacity;
	const char *obstacle; /* why there are none, and what to do */
};

/* From the running kernel if it is the recorded one, or else from a cache of perf's. */
void pf_kallsyms_read(const struct pf_kernel *kernel, const char *const *cache_dirs,
		      struct pf_kallsyms *ret);
void pf_kallsyms_deinit(struct pf_kallsyms *kallsyms);

/* Or NULL. */
const char *pf_kallsyms_find(const struct pf_kallsyms *kallsyms, uint64_t address);

#endif
