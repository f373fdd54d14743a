/* Writes a finished report's profile for other programs, and for the eye. */
#ifndef PF_EXPORT_EXPORT_H
#define PF_EXPORT_EXPORT_H

#include "export/names.h"
#include "export/selection.h"

enum pf_export_format {
	PF_EXPORT_FLAMEGRAPH,
	PF_EXPORT_FOLDED_BEFORE,
	PF_EXPORT_FOLDED_AFTER,
	PF_EXPORT_PPROF,
	PF_EXPORT_FORMAT_COUNT,
};

struct pf_export_options {
	const char *event; /* or NULL */
	enum pf_weight weight;
	bool with_inlined;
	bool with_kernel;
	bool has_plain_names;
	unsigned top; /* how many of the hottest functions go into the report */
};

struct pf_export_job {
	const struct pf_export_options *options;
	const char *title;
	struct pf_name_sources sources;
	struct timespec end;		     /* of the recording; 0 if it is a stream */
	FILE *files[PF_EXPORT_FORMAT_COUNT]; /* NULL where not wanted */
};

/* Adds advice to the report where a file would mislead. Write errors are left in the streams. */
struct pf_error *pf_export(const struct pf_export_job *job, struct pf_report *report);

#endif
