/*
 * A bounded, even choice of each event's samples, for the engine to learn from.
 *
 * Every sample has a rank, a hash of its time, thread and IP, and those of lowest rank are kept. So
 * the choice is the same in every container, whatever the order of the records.
 */
#ifndef PF_RUN_RESERVOIR_H
#define PF_RUN_RESERVOIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/sample.h"

#define PF_RESERVOIR_BYTES                                                                         \
	(80 * PF_MIB) /* past this, events with more than their share lose some */

struct pf_kept_sample {
	uint64_t rank;
	size_t weight;
	struct pf_record record; /* its bytes end soon after the last word of stack */
	struct pf_sample sample;
	uint32_t unread_size; /* of a record that was left in the file, but for its head; or 0 */
};

struct pf_stratum;

/* Zeroed, it is empty. */
struct pf_reservoir {
	struct pf_stratum *strata; /* by event */
	size_t count;
	size_t capacity;
	size_t in_use; /* strata with a sample */
	size_t weight;
	bool borrows; /* records outlive their samples, so dumps need not be copied */
};

void pf_reservoir_deinit(struct pf_reservoir *reservoir);

/* From the sample's head alone. */
uint64_t pf_reservoir_rank(const struct pf_record *record, const struct pf_sample *head);

/* Whether a sample of that rank would be kept, with room for `quota` of its event. */
struct pf_error *pf_reservoir_wants(struct pf_reservoir *reservoir, uint32_t event, uint64_t rank,
				    size_t quota, bool *ret);

/* Keeps a sample that it wants. */
struct pf_error *pf_reservoir_add(struct pf_reservoir *reservoir, uint64_t rank, size_t quota,
				  const struct pf_record *record, const struct pf_sample *sample);

/* Whether so many samples of this size fit, however much of their dumps is stack. */
static inline bool pf_reservoir_has_room(size_t count, size_t size)
{
	return count * (sizeof(struct pf_kept_sample) + size) <= PF_RESERVOIR_BYTES;
}

/* Keeps only the head of a sample that it wants, and weighs it as if it were whole. */
struct pf_error *pf_reservoir_add_unread(struct pf_reservoir *reservoir, uint64_t rank,
					 size_t quota, const struct pf_record *record,
					 const struct pf_sample *head);

/* Whether a sample of the event was turned away for lack of room. */
bool pf_reservoir_overflowed(const struct pf_reservoir *reservoir, uint32_t event);

/* All samples, in time order. The caller frees the array. */
struct pf_error *pf_reservoir_list(const struct pf_reservoir *reservoir,
				   const struct pf_kept_sample ***ret, size_t *ret_count);

/* Frees the samples. If the same samples will be offered again, it then wants only the others. */
void pf_reservoir_empty(struct pf_reservoir *reservoir, bool same_samples_follow);

#endif
