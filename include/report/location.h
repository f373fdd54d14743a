/* Addresses and samples, as people are shown them. The results are not yet escaped. */
#ifndef PF_REPORT_LOCATION_H
#define PF_REPORT_LOCATION_H

#include "code/symbols.h"
#include "report/report.h"

#define PF_LOCATION_SIZE 512
#define PF_SELECTOR_SIZE 48

/* "main+0x1c (a.out)". A return address is named after its call, which may end the function. */
const char *pf_location_text(struct pf_symbols *symbols, const struct pf_region *region,
			     uint64_t address, bool is_return, char ret[PF_LOCATION_SIZE]);

/* What --explain takes: "1234@56.789012345", or "0x1a28" for a sample without a time. */
const char *pf_selector_text(const struct pf_sample_id *id, char ret[PF_SELECTOR_SIZE]);

/* [PID/]TID@SECONDS.FRACTION, TID@NANOSECONDS or an offset. Fewer digits match a range. */
bool pf_selector_parse(const char *text, struct pf_selector *ret);

/* A total order on samples, so that an example is the same for any number of workers. */
int pf_sample_id_compare(const struct pf_sample_id *a, const struct pf_sample_id *b);

#endif
