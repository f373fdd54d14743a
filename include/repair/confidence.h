/*
 * The model's probability for its best stack is too high where callers may be missing from the
 * search: after many lost frames, or through rarely seen calls. A logistic regression on such
 * features corrects it.
 */
#ifndef PF_REPAIR_CONFIDENCE_H
#define PF_REPAIR_CONFIDENCE_H

#include "repair/inference.h"

enum pf_feature {
	PF_FEATURE_CONSTANT,
	PF_FEATURE_LOG_ODDS,	  /* the model's own, up to a limit */
	PF_FEATURE_NEAR_LOG_ODDS, /* the same, up to a lower one */
	PF_FEATURE_HAS_LOST,	  /* 1 if any frame returned */
	PF_FEATURE_NOVELTY,	  /* how often the lost functions show new callers */
	PF_FEATURE_RAREST_CALL,	  /* of the stack's own, by its log count */
	PF_FEATURE_COUNT,
};

/* Both need at least one class, and a long skid. */
void pf_confidence_features(const struct pf_inference *inference, float ret[PF_FEATURE_COUNT]);
void pf_calibrate(struct pf_inference *inference);

#endif
