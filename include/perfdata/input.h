/*
 * An open recording, in any container.
 *
 * Its records lie in one or more parts: the file itself, or a directory's `data` and then each
 * `data.N`. In file format the events and features are known once it is open; in pipe format the
 * reader adds them as it meets them. File format that arrives on a stream is first copied to a
 * nameless temporary file, as its features come last. Nothing here writes to the input.
 */
#ifndef PF_PERFDATA_INPUT_H
#define PF_PERFDATA_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "perfdata/event.h"
#include "perfdata/features.h"
#include "perfdata/file.h"

#define PF_MAX_PARTS 65536

struct pf_section {
	uint64_t offset;
	uint64_t size;
};

/* As it lies in the file. */
struct pf_file_header {
	char magic[PF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_entry_size; /* an attr, and then the section of its ids */
	struct pf_section attrs;
	struct pf_section data;
	struct pf_section event_types;
	uint8_t feature_bits[PF_FEATURE_COUNT / 8];
};

struct pf_part {
	char *path;
	const char *name; /* within the directory, or NULL */
	uint64_t start;	  /* of its records */
	uint64_t end;	  /* UINT64_MAX for a stream */
};

enum pf_condition {
	PF_INPUT_WHOLE,
	PF_INPUT_KILLED, /* perf never finished it: no data size and no features */
	PF_INPUT_CUT,	 /* finished, but shorter than its header says */
};

struct pf_input {
	const char *path;     /* as given; "standard input" for "-" */
	struct stat identity; /* of that path */
	bool is_directory;
	bool is_pipe_format;
	struct pf_file file; /* the first part */
	struct stat file_stat;
	enum pf_condition condition;
	struct pf_file_header header; /* file format only */
	bool attrs_follow_data;	      /* so they must move if the data changes its length */
	struct pf_part *parts;
	size_t part_count;
	size_t part_capacity;
	struct pf_events events;
	struct pf_features features;
};

struct pf_error *pf_input_open(const char *path, struct pf_input **ret);
void pf_input_close(struct pf_input *input);

/* The size of all parts, or 0 for a stream. */
uint64_t pf_input_size(const struct pf_input *input);

/* Opens a file for reading, and says what to do if that is not allowed. */
struct pf_error *pf_input_open_file(const char *path, struct pf_file *ret);

/* Whether a directory's entry is `data.N`. */
bool pf_is_part_name(const char *name);

#endif
