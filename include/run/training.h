/* Gathers samples, checks the binaries against them, and has the engine learn from them. */
#ifndef PF_RUN_TRAINING_H
#define PF_RUN_TRAINING_H

#include "perfdata/reader.h"
#include "run/reservoir.h"
#include "run/session.h"

/* Samples of each event. A long skid has more to learn, such as how often each call is made. */
#define PF_SHORT_TRAINING 2048
#define PF_LONG_TRAINING 8192

/* Zeroed but for its session, it is empty. */
struct pf_training {
	struct pf_session *session;
	struct pf_reservoir reservoir;
	bool is_extension; /* of a short training set, from the same samples */
	bool holds_stacks; /* even those that could be read again */
	uint8_t whole[UINT16_MAX];
};

/* Any record may be offered. `reader` has just skimmed it, or is NULL if the record is whole. */
struct pf_error *pf_training_offer(struct pf_training *training, struct pf_reader *reader,
				   const struct pf_record *record);

/* The spaces must be committed up to the samples' times, and nothing else be using the session. */
struct pf_error *pf_training_run(struct pf_training *training);

/* After the training: whether any event is later than one step, so that more learning pays. */
bool pf_training_found_long_skid(const struct pf_training *training);

/* After the training: whether an event turned out to need a long training set, and has samples to
 * spare. */
bool pf_training_needs_extension(const struct pf_training *training);

/* Readies it for its extension, or for new samples. */
void pf_training_restart(struct pf_training *training, bool as_extension);

#endif
