/*
 * The user chains of perf record --call-graph fp,defer. The kernel takes one on its way back to
 * user mode, and writes it in a record of its own. A cookie names it in each sample that shares it.
 */
#ifndef PF_RUN_DEFERRED_H
#define PF_RUN_DEFERRED_H

#include "base/error.h"
#include "base/memo.h"
#include "perfdata/record.h"

struct pf_deferred {
	struct pf_memo cookies;
	struct pf_memo chains; /* each once */
};

void pf_deferred_init(struct pf_deferred *deferred);
void pf_deferred_deinit(struct pf_deferred *deferred);

struct pf_error *pf_deferred_add(struct pf_deferred *deferred, const struct pf_record *record);

static inline size_t pf_deferred_count(const struct pf_deferred *deferred)
{
	return deferred->cookies.count;
}

/* Among the first `known` that were added, whatever is added meanwhile. Returns its length, or 0.
 */
size_t pf_deferred_find(const struct pf_deferred *deferred, size_t known, uint64_t cookie,
			const uint8_t **ret);

#endif
