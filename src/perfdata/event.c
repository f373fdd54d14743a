#include "perfdata/event.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/array.h"
#include "base/bytes.h"

#define KNOWN_SAMPLE_BITS 25
#define KNOWN_READ_BITS 5
#define KNOWN_BRANCH_BITS 20

struct pf_event_id {
	uint64_t id;
	struct pf_event *event;
	UT_hash_handle hh;
};

static bool is_opaque(const struct perf_event_attr *attr)
{
	return attr->sample_type >> KNOWN_SAMPLE_BITS ||
	       (attr->sample_type & PERF_SAMPLE_READ && attr->read_format >> KNOWN_READ_BITS) ||
	       (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		attr->branch_sample_type >> KNOWN_BRANCH_BITS);
}

static struct pf_error *index_ids(struct pf_events *events, struct pf_event *event,
				  const uint8_t *ids)
{
	for (size_t i = 0; i < event->id_count; i++) {
		struct pf_event_id *entry = &event->id_entries[i];

		entry->id = event->ids[i] = pf_load_u64(ids + i * sizeof(uint64_t));
		entry->event = event;
		if (pf_events_find(events, entry->id))
			continue;
		HASH_ADD(hh, events->by_id, id, sizeof(entry->id), entry);
		if (!entry->hh.tbl)
			return pf_error_no_memory();
	}
	events->id_count += event->id_count;
	return NULL;
}

struct pf_error *pf_events_add(struct pf_events *events, const uint8_t *attr, size_t attr_size,
			       const uint8_t *ids, size_t id_count, uint64_t offset)
{
	if (events->count == PF_MAX_EVENTS)
		return pf_error_at(PF_ERR_LIMIT, offset, "more than %d events", PF_MAX_EVENTS);
	if (id_count > PF_MAX_EVENT_IDS - events->id_count)
		return pf_error_at(PF_ERR_LIMIT, offset, "more than %d event ids",
				   PF_MAX_EVENT_IDS);
	if (!PF_RESERVE(events->items, events->capacity, events->count + 1))
		return pf_error_no_memory();

	struct pf_event *event = calloc(1, sizeof(*event));

	if (!event)
		return pf_error_no_memory();
	event->index = (uint32_t)events->count;
	events->items[events->count++] = event;
	event->raw_attr = malloc(attr_size);
	event->ids = calloc(id_count + 1, sizeof(*event->ids));
	event->id_entries = calloc(id_count + 1, sizeof(*event->id_entries));
	if (!event->raw_attr || !event->ids || !event->id_entries)
		return pf_error_no_memory();
	memcpy(event->raw_attr, attr, attr_size);
	memcpy(&event->attr, attr, PF_MIN(attr_size, sizeof(event->attr)));
	event->raw_attr_size = attr_size;
	event->id_count = id_count;
	event->is_opaque = is_opaque(&event->attr);
	events->any_overwrites |= event->attr.write_backward;
	return index_ids(events, event, ids);
}

void pf_events_deinit(struct pf_events *events)
{
	HASH_CLEAR(hh, events->by_id);
	for (size_t i = 0; i < events->count; i++) {
		struct pf_event *event = events->items[i];

		free(event->raw_attr);
		free(event->ids);
		free(event->id_entries);
		free(event->name);
		free(event);
	}
	free(events->items);
}

struct pf_event *pf_events_find(const struct pf_events *events, uint64_t id)
{
	struct pf_event_id *entry;

	HASH_FIND(hh, events->by_id, &id, sizeof(id), entry);
	return entry && entry->event->index < events->count ? entry->event : NULL;
}

static size_t words(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields) * sizeof(uint64_t);
}

/* perf demands that the id has the same place in every event. 0 if the record has none. */
static size_t id_offset(const struct perf_event_attr *attr, bool is_sample, size_t size)
{
	uint64_t type = attr->sample_type;
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	uint64_t after = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (is_sample)
		return PF_RECORD_HEADER_SIZE +
		       (type & PERF_SAMPLE_IDENTIFIER ? 0 : words(type & before));

	size_t from_end = type & PERF_SAMPLE_IDENTIFIER ? sizeof(uint64_t) : words(type & after);

	return attr->sample_id_all && size > from_end ? size - from_end : 0;
}

const struct pf_event *pf_events_of_record(const struct pf_events *events, const uint8_t *record,
					   size_t size)
{
	if (events->count < 2)
		return events->count ? events->items[0] : NULL;

	const struct pf_event *first = events->items[0];
	size_t at = id_offset(&first->attr, pf_load_u32(record) == PERF_RECORD_SAMPLE, size);

	if (!at || at + sizeof(uint64_t) > size)
		return first;

	/* The records that perf makes up itself have id 0. */
	uint64_t id = pf_load_u64(record + at);

	return id ? pf_events_find(events, id) : first;
}

struct pf_error *pf_event_rename(struct pf_event *event, const char *name)
{
	char *copy = strdup(name);

	if (!copy)
		return pf_error_no_memory();
	free(event->name);
	event->name = copy;
	return NULL;
}
