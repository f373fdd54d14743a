/*
 * Checks the inference against the recording itself.
 *
 * The interrupt comes at about as random a moment as the sample, so a function is among the callers
 * at one about as often as at the other. If the repair would take its share far from the captured
 * one, the model is wrong about it. Samples whose recorded stack is coherent, or nearly so,
 * then keep that stack.
 */
#ifndef PF_REPAIR_AUDIT_H
#define PF_REPAIR_AUDIT_H

#include "base/error.h"
#include "search/callers.h"

/* From any thread: one sample of a training set. `shares` holds the counts. */
struct pf_error *pf_audit_add(struct pf_memo *shares, uint32_t event,
			      const struct pf_callers *captured, const struct pf_callers *repaired);

/*
 * A function that the repair drops or adds, as it does in far too many samples; or NULL.
 * `is_coherent` is said of the recorded stack.
 */
const struct pf_function *pf_audit_objection(const struct pf_memo *shares, uint32_t event,
					     const struct pf_callers *recorded,
					     const struct pf_callers *repaired, bool is_coherent);

#endif
