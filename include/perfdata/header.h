/* Reads what a recording says of itself: file format's header, and pipe format's records for it. */
#ifndef PF_PERFDATA_HEADER_H
#define PF_PERFDATA_HEADER_H

#include "perfdata/input.h"
#include "perfdata/record.h"

/* Tells the format from the first `size` bytes, or refuses the file by name. */
struct pf_error *pf_header_identify(const uint8_t *bytes, size_t size, bool *ret_is_pipe_format);

/* Fills in the header, the condition, the events, the features and the first part's range. */
struct pf_error *pf_header_read(struct pf_input *input);

/* Whether pipe format's ATTR record holds an attr. */
struct pf_error *pf_header_check_attr(const struct pf_record *record);

/* Takes in a checked ATTR record, a FEATURE or an EVENT_UPDATE, and ignores any other. */
struct pf_error *pf_header_absorb(struct pf_input *input, const struct pf_record *record);

static inline bool pf_header_has_feature(const struct pf_file_header *header, unsigned id)
{
	return header->feature_bits[id / 8] >> id % 8 & 1;
}

#endif
