/* A block of records on its way through the run, and what the stages note about it. */
#ifndef PF_RUN_BATCH_H
#define PF_RUN_BATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/block.h"
#include "perfdata/compression.h"
#include "report/report.h"

struct pf_batch {
	struct pf_block block;
	struct pf_compression_feature compression; /* as it stood when the block was read */
	uint64_t first_sample;			   /* how many came before it */
	uint64_t progress;			   /* bytes of input, up to its end */

	/* In a stream: its samples that a training set could use, and the times of those that must
	 * wait.
	 */
	size_t demand;
	uint64_t first_time;
	uint64_t last_time;
	bool spaces_uncertain; /* changes from before those times may still be to come */
	size_t deferred_known; /* the deferred chains that its samples may use: see run/deferred.h
				*/

	uint64_t *lives; /* for --complete: by record; see complete/lives.h */
	size_t life_capacity;

	size_t unparsed; /* samples of an unknown event */
	struct pf_log_entry *log;
	size_t log_count;
	size_t log_capacity;

	struct pf_batch *next;	     /* in the queue of those held back, or of those to reuse */
	struct pf_batch *next_owned; /* in the list of all */
};

#endif
