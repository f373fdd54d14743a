/*
 * The first pass over an input that can be read twice. It finds damage before anything is written
 * to a stream, commits the address spaces, and trains the engine on all parts of the recording.
 */
#ifndef PF_RUN_SCAN_H
#define PF_RUN_SCAN_H

#include "run/training.h"

struct pf_error *pf_scan(struct pf_session *session);

/* The same, but that the training set is only gathered. */
struct pf_error *pf_scan_for_training(struct pf_training *training);

#endif
