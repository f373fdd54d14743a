/* What the header says about how late an event's samples are. */
#ifndef PF_RUN_CLASSIFY_H
#define PF_RUN_CLASSIFY_H

#include <stdbool.h>

#include "deduce/observation.h"
#include "perfdata/features.h"
#include "report/report.h"

struct pf_event_class {
	struct pf_event_info info;
	/* Its source is NONE unless the event has dumps or chains. */
	struct pf_event_traits traits;
	bool is_x86_64;
};

struct pf_event_class pf_classify(const struct pf_features *features, const struct pf_event *event);

/* Whether the header names an architecture, and it is not x86-64. */
bool pf_names_other_arch(const struct pf_features *features);

/* For an event that the recording does not name. */
void pf_describe_event(const struct pf_event *event, char *ret, size_t size);

#endif
