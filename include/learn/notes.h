/* What the training sets note for the repair's policy. No score depends on it. */
#ifndef PF_LEARN_NOTES_H
#define PF_LEARN_NOTES_H

#include "base/memo.h"

enum pf_remark {
	PF_REMARK_PASSED,   /* an object has samples that an earlier run marked */
	PF_REMARK_FINISHED, /* a scope has some that it marked broken */
	PF_REMARK_TOUCHED,  /* a sample lies in, or points into, a binary that is missing */
};

struct pf_notes {
	struct pf_memo remarks;
	struct pf_memo precedents; /* see learn/precedents.h */
};

struct pf_remarks {
	struct pf_key key;
	atomic_size_t count;
};

/* From any thread. */
static inline void pf_notes_add(struct pf_notes *notes, const void *subject, enum pf_remark remark)
{
	struct pf_remarks *kept =
		pf_memo_need(&notes->remarks,
			     &(struct pf_remarks){ .key = PF_KEY(subject, remark) }, sizeof(*kept));

	if (kept)
		kept->count++;
}

static inline size_t pf_notes_count(const struct pf_notes *notes, const void *subject,
				    enum pf_remark remark)
{
	const struct pf_remarks *kept = pf_memo_find(&notes->remarks, PF_KEY(subject, remark));

	return kept ? kept->count : 0;
}

#endif
