/*
 * For --complete: holds batches back, so that each sample is completed from those after it too.
 *
 * The stream is cut into windows of a fixed weight. One is handed out once the atlas has been shown
 * the next. So the output depends on the input's bytes alone.
 */
#ifndef PF_RUN_LOOKOUT_H
#define PF_RUN_LOOKOUT_H

#include "run/feed.h"

#define PF_LOOKOUT_WINDOW (24 * PF_MIB)

struct pf_lookout;

struct pf_error *pf_lookout_create(struct pf_session *session, struct pf_feed *feed,
				   struct pf_lookout **ret);
void pf_lookout_destroy(struct pf_lookout *lookout);

/* In place of pf_feed_next(). */
struct pf_error *pf_lookout_next(struct pf_lookout *lookout, struct pf_pipeline *pipeline,
				 struct pf_batch **ret);

#endif
