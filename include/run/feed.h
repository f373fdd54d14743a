/*
 * Cuts the input into batches, and hands each out once it can be judged.
 *
 * A file has been scanned, so its batches are ready as they are read. Those of a stream are held
 * back until their address spaces are certain, and at times for longer: the engine learns from the
 * first samples before any is judged, and from later stretches at ever wider intervals. All of this
 * depends on the stream's bytes alone, and not on when they arrive.
 */
#ifndef PF_RUN_FEED_H
#define PF_RUN_FEED_H

#include "perfdata/reader.h"
#include "run/batch.h"
#include "run/session.h"

/* Past this, the oldest batch goes out unjudged, unless all so far has been in time order. */
#define PF_MAX_HOLD_BACK (256 * PF_MIB)
/* A stream's training set starts when this much is waiting for it, if it has not enough samples
 * sooner.
 */
#define PF_MAX_WARM_UP (32 * PF_MIB)

struct pf_feed;

struct pf_error *pf_feed_create(struct pf_session *session, struct pf_feed **ret);

/* Frees all batches, wherever they are. */
void pf_feed_destroy(struct pf_feed *feed);

/* The pipeline's first stage. *ret is NULL at the end. */
struct pf_error *pf_feed_next(struct pf_feed *feed, struct pf_pipeline *pipeline,
			      struct pf_batch **ret);

/* Takes back a batch that has been written. Thread-safe. */
void pf_feed_recycle(struct pf_feed *feed, struct pf_batch *batch);

const struct pf_losses *pf_feed_losses(const struct pf_feed *feed);

#endif
