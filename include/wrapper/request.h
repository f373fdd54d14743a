/* What a command line of perf's asks for. */
#ifndef PF_WRAPPER_REQUEST_H
#define PF_WRAPPER_REQUEST_H

#include <stdbool.h>

struct pf_request {
	int record_at;		 /* the index of "record"; 0 if nothing is recorded */
	const char *tool;	 /* such as "mem" of perf mem record; NULL for perf record itself */
	const char *obstacle;	 /* why that tool's recordings are not repaired, or NULL */
	const char *buildid_dir; /* or NULL */
	const char *output;	 /* or NULL */
	const char *call_graph;	 /* the mode that --call-graph gives, or NULL */
	bool has_g;
	bool has_event_call_graph; /* in an event's own terms */
	bool has_event_dumps;
	bool has_events;
	bool has_precise_event;
	bool has_timestamps; /* on the names of its outputs, unless --threads overrules that */
	bool is_quiet;
	bool is_dry_run;
};

/* Unless it is streamed. */
static inline const char *pf_request_output(const struct pf_request *request)
{
	return request->output ? request->output : "perf.data";
}

/* argv[0] is the real perf, which is asked for its options. */
void pf_request_parse(int argc, char **argv, struct pf_request *ret);

bool pf_machine_has_ibs(void);

/* On AMD, data addresses place the sampled function's frame. */
bool pf_request_needs_data_addresses(char *perf, const struct pf_request *request);

#endif
