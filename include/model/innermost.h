/* Under which anchor the skid has stopped, by the capture alone: the leaf plays no part. */
#ifndef PF_MODEL_INNERMOST_H
#define PF_MODEL_INNERMOST_H

#include "model/model.h"
#include "model/query.h"

/* About the chance that a skid stops as this one did, if the anchor is the innermost. */
float pf_typical_stop(const struct pf_model *model, const struct pf_query *query, int index);

/* The same, by its support next to the best one's. */
float pf_weight_as_innermost(const struct pf_model *model, const struct pf_query *query, int index);

/*
 * A sibling's return address survives among a frame's locals, and fits the same parent. Its support
 * is then as good as the live one's, and only the size of the frame below tells them apart.
 */
int pf_likeliest_innermost(const struct pf_model *model, const struct pf_query *query);

#endif
