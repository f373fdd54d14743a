/*
 * The events of a recording, and which of them a record belongs to.
 *
 * An event never moves once added, and only its name changes, so a record can point to it while
 * another thread adds more.
 */
#ifndef PF_PERFDATA_EVENT_H
#define PF_PERFDATA_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "perfdata/format.h"

#define PF_MAX_EVENTS 16384
#define PF_MAX_EVENT_IDS 2000000 /* of all events together */
#define PF_MAX_ATTR_SIZE 4096

struct pf_event_id;

struct pf_event {
	uint32_t index;
	struct perf_event_attr attr; /* cut or zero-extended to this header's size */
	bool is_opaque;		     /* its samples have fields that we cannot step over */
	uint8_t *raw_attr;	     /* as recorded */
	size_t raw_attr_size;
	uint64_t *ids;
	size_t id_count;
	char *name; /* or NULL */
	struct pf_event_id *id_entries;
};

/* Zeroed, it is empty. A copy with a lower `count` finds only the first events. */
struct pf_events {
	struct pf_event **items;
	size_t count;
	size_t capacity;
	struct pf_event_id *by_id;
	size_t id_count;
	bool any_overwrites; /* recorded with --overwrite */
};

/* `attr_size` is at most PF_MAX_ATTR_SIZE. `offset` is the attr's, for errors. */
struct pf_error *pf_events_add(struct pf_events *events, const uint8_t *attr, size_t attr_size,
			       const uint8_t *ids, size_t id_count, uint64_t offset);
void pf_events_deinit(struct pf_events *events);

/* NULL if no event has this id. */
struct pf_event *pf_events_find(const struct pf_events *events, uint64_t id);

/* The event of a sample or of another kernel record, or NULL. Of a sample, 64 bytes are enough. */
const struct pf_event *pf_events_of_record(const struct pf_events *events, const uint8_t *record,
					   size_t size);

/* As in perf, records are in time order only if the first event stamps all kinds of them. */
static inline bool pf_events_have_timestamps(const struct pf_events *events)
{
	return events->count && events->items[0]->attr.sample_id_all &&
	       events->items[0]->attr.sample_type & PERF_SAMPLE_TIME;
}

struct pf_error *pf_event_rename(struct pf_event *event, const char *name);

/* Whether its samples carry what an unwinder needs: user registers and a stack dump. */
static inline bool pf_event_has_dumps(const struct pf_event *event)
{
	const uint64_t both = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	return (event->attr.sample_type & both) == both;
}

#endif
