#include "perfdata/sideband.h"

#include <sys/mman.h>

#include "base/array.h"

#define FILE_IDENTITY_SIZE 24 /* device, inode and generation; or a build-id and its length */

bool pf_is_sideband(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

static void parse_mapping(struct pf_cursor *cursor, const struct pf_record *record,
			  struct pf_sideband *map)
{
	map->start = pf_cursor_u64(cursor);
	map->len = pf_cursor_u64(cursor);
	map->pgoff = pf_cursor_u64(cursor);
	map->executable = !(pf_record_misc(record) & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP)
		return;

	const uint8_t *identity = pf_cursor_take(cursor, FILE_IDENTITY_SIZE, 1);

	map->executable = pf_cursor_u32(cursor) & PROT_EXEC;
	map->is_shared = pf_cursor_u32(cursor) & MAP_SHARED;
	if (!identity)
		return;
	if (pf_record_misc(record) & PF_MISC_MMAP_BUILD_ID)
		map->build_id = pf_build_id_from(identity + 4, PF_MIN(*identity, PF_BUILD_ID_MAX));
	else
		map->inode = pf_load_u64(identity + 8);
}

bool pf_sideband_parse(const struct pf_record *record, struct pf_sideband *ret)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };

	*ret = (struct pf_sideband){ .name = "" };
	ret->pid = pf_cursor_u32(&cursor);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		ret->ppid = pf_cursor_u32(&cursor);
		ret->tid = pf_cursor_u32(&cursor);
		return !cursor.overrun;
	}
	ret->tid = pf_cursor_u32(&cursor);
	if (record->type != PERF_RECORD_COMM)
		parse_mapping(&cursor, record, ret);
	ret->name = pf_cursor_text(&cursor, cursor.size - cursor.pos);
	return !cursor.overrun;
}

uint64_t pf_sideband_time(const struct pf_events *events, const struct pf_record *record)
{
	const struct pf_event *event = pf_events_of_record(events, record->bytes, record->size);

	if (!event || !event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_TIME))
		return 0;

	uint64_t last_fields = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	size_t from_end = (size_t)__builtin_popcountll(event->attr.sample_type & last_fields) *
			  sizeof(uint64_t);

	if (record->size < PF_RECORD_HEADER_SIZE + from_end)
		return 0;

	uint64_t time = pf_load_u64(record->bytes + record->size - from_end);

	return time == UINT64_MAX ? 0 : time;
}

uint64_t pf_lost_count(const struct pf_record *record)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };

	if (record->type == PERF_RECORD_LOST)
		pf_cursor_u64(&cursor); /* the event's id */
	return pf_record_misc(record) & PF_MISC_LOST_BY_FILTER ? 0 : pf_cursor_u64(&cursor);
}

bool pf_build_id_entry_next(struct pf_cursor *cursor, struct pf_build_id_entry *ret)
{
	const size_t id_at = PF_RECORD_HEADER_SIZE + sizeof(uint32_t);
	const size_t path_at = id_at + FILE_IDENTITY_SIZE;

	if (cursor->pos == cursor->size)
		return false;

	const uint8_t *bytes = pf_cursor_take(cursor, path_at, 1);

	if (!bytes)
		return false;

	uint16_t misc = pf_load_u16(bytes + PF_RECORD_MISC_AT);
	size_t len =
		misc & PF_MISC_BUILD_ID_SIZE ? bytes[id_at + PF_BUILD_ID_MAX] : PF_BUILD_ID_MAX;

	ret->bytes = bytes;
	ret->size = pf_load_u16(bytes + PF_RECORD_SIZE_AT);
	ret->cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	ret->id = pf_build_id_from(bytes + id_at, PF_MIN(len, PF_BUILD_ID_MAX));
	ret->path = pf_cursor_text(cursor, ret->size > path_at ? ret->size - path_at : 0);
	return !cursor->overrun;
}
