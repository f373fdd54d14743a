/*
 * Writes an output in its input's container, or in pipe format if it is a stream.
 *
 * If no block differs from what was read, and the container is the same, so is every byte. If one
 * does, the features are laid out anew, and the input's are edited for that.
 */
#ifndef PF_PERFDATA_WRITER_H
#define PF_PERFDATA_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/block.h"
#include "perfdata/compression.h"
#include "perfdata/input.h"
#include "perfdata/scratch.h"

/* The argument that a changed file has on the end of its command line, ahead of our version. */
#define PF_CHANGED_MARK "# repaired by pebs-fixup"

struct pf_writer_options {
	const char *path; /* NULL to replace the input, if that needs any change */
	bool force;
	enum pf_compression compression;
	int level; /* or 0 */
	struct pf_scratch *scratch;
};

struct pf_written {
	uint64_t bytes;
	size_t features_left_out; /* of pipe format */
	bool is_compressed;
	bool has_replaced; /* the input */
};

struct pf_writer;

/* Checks and creates the output, but writes nothing yet. */
struct pf_error *pf_writer_open(struct pf_input *input, const struct pf_writer_options *options,
				struct pf_writer **ret);

/* Unless it was finished, the output vanishes. */
void pf_writer_destroy(struct pf_writer *writer);

/* A hint. It reserves the space, and may copy the input on a thread until the first block comes. */
void pf_writer_expect_same_layout(struct pf_writer *writer, bool may_use_thread);

/* Writes what goes ahead of the records. */
struct pf_error *pf_writer_begin(struct pf_writer *writer);

/* Takes packed blocks, in order; `feature` is the one that the block was packed by. */
struct pf_error *pf_writer_put(struct pf_writer *writer, const struct pf_block *block,
			       const struct pf_compression_feature *feature);

/* Completes the output, and gives it its name. */
struct pf_error *pf_writer_finish(struct pf_writer *writer, struct pf_written *ret);

#endif
