/*
 * Where an output goes, and its safe arrival there.
 *
 * A file is written without a name where the file system allows, else under a hidden one; a
 * directory always under a hidden one. Either takes its real name whole, when it is
 * published, so no fault or signal leaves part of it there or harms what was there before. It holds
 * stack memory, so only its owner may read it. A stream is written as it goes.
 */
#ifndef PF_PERFDATA_OUTPUT_H
#define PF_PERFDATA_OUTPUT_H

#include <stdbool.h>

#include "perfdata/input.h"
#include "perfdata/scratch.h"

enum pf_output_kind {
	PF_OUTPUT_STREAM,
	PF_OUTPUT_FILE,
	PF_OUTPUT_DIRECTORY,
};

struct pf_output {
	enum pf_output_kind kind;
	struct pf_file file; /* for the input's first part */
	const struct pf_input *input;
	char *final_path; /* with a symbolic link followed */
	bool force;
	bool is_in_place; /* it then has the input's owner and mode */
	bool is_nameless;
	struct pf_scratch *scratch;
};

/* The output takes the input's form, and its place if `path` is NULL. Deinit it whether or not this
 * succeeds. */
struct pf_error *pf_output_init(struct pf_output *output, const char *path, bool force,
				const struct pf_input *input, struct pf_scratch *scratch);

/* Removes all that has not been published. */
void pf_output_deinit(struct pf_output *output);

/* In a directory: creates another file, and closes one that is complete. */
struct pf_error *pf_output_create(const struct pf_output *output, const char *name,
				  struct pf_file *ret);
struct pf_error *pf_output_close(const struct pf_output *output, struct pf_file *file);

/* In a directory, this also copies what the input has beside its parts, such as kcore_dir. */
struct pf_error *pf_output_publish(struct pf_output *output);

#endif
