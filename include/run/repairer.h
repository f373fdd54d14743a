/* One thread's means of treating samples: it judges them, changes them in place, and counts them.
 */
#ifndef PF_RUN_REPAIRER_H
#define PF_RUN_REPAIRER_H

#include "perfdata/sample.h"
#include "run/batch.h"
#include "run/session.h"

struct pf_error *pf_repairer_create(struct pf_session *session, struct pf_repairer **ret);
void pf_repairer_destroy(struct pf_repairer *repairer);

/* Shows a sample's IP to the check for rebuilt binaries. */
struct pf_error *pf_repairer_note_addresses(struct pf_repairer *repairer,
					    const struct pf_record *record,
					    const struct pf_sample *sample);

/* Shows a sample to the engine's training set, if it is one that the engine would judge. */
struct pf_error *pf_repairer_train(struct pf_repairer *repairer, const struct pf_record *record,
				   const struct pf_sample *sample);

struct pf_error *pf_repairer_treat(struct pf_repairer *repairer, struct pf_batch *batch);

#endif
