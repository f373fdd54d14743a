/* Repaired and broken samples by instruction and reason, each with its first sample as an example.
 */
#ifndef PF_REPORT_SITES_H
#define PF_REPORT_SITES_H

#include <stdio.h>

#include "code/symbols.h"
#include "report/sample.h"

struct pf_sites {
	struct pf_site *table;
};

void pf_sites_deinit(struct pf_sites *sites);

/* These two are false if memory is short. */
bool pf_sites_add(struct pf_sites *sites, const struct pf_sample_result *sample);
bool pf_sites_merge(struct pf_sites *sites, const struct pf_sites *other);

/* The worst few of each verdict. */
void pf_sites_print(const struct pf_sites *sites, struct pf_symbols *symbols, FILE *out);

#endif
