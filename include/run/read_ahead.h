/*
 * For --complete: holds batches back, so that each sample is completed from those after it too.
 *
 * The stream is cut into windows of a fixed weight. One is handed out once the slot index has been
 * shown the next. So the output depends on the input's bytes alone.
 */
#ifndef PF_RUN_READ_AHEAD_H
#define PF_RUN_READ_AHEAD_H

#include "run/feed.h"

#define PF_READ_AHEAD_WINDOW (24 * PF_MIB)

struct pf_read_ahead;

struct pf_error *pf_read_ahead_create(struct pf_session *session, struct pf_feed *feed,
				      struct pf_read_ahead **ret);
void pf_read_ahead_destroy(struct pf_read_ahead *read_ahead);

/* In place of pf_feed_next(). */
struct pf_error *pf_read_ahead_next(struct pf_read_ahead *read_ahead, struct pf_pipeline *pipeline,
				    struct pf_batch **ret);

#endif
