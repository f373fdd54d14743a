#include "perfdata/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "perfdata/sideband.h"

#define EVENT_UPDATE_NAME 2
#define HEADER_FIELD(name) offsetof(struct pf_file_header, name)

_Static_assert(sizeof(struct pf_file_header) == PF_FILE_HEADER_SIZE, "the header has no padding");

static const struct {
	const char *magic;
	const char *complaint;
} foreign_formats[] = {
	{ "2ELIFREP", "a big-endian recording: it is not from x86-64, so it needs no repair" },
	{ "PERFFILE", "a recording in perf's first format, which has no stack dumps to repair" },
	{ "\x1f\x8b", "a gzip file, not a perf.data: unpack it first" },
	{ "\x28\xb5\x2f\xfd", "a zstd file, not a perf.data: unpack it first" },
	{ "\xfd\x37zXZ", "an xz file, not a perf.data: unpack it first" },
	{ "BZh", "a bzip2 file, not a perf.data: unpack it first" },
	{ "PK\x03\x04", "a zip archive, not a perf.data: unpack it first" },
};

struct pf_error *pf_header_identify(const uint8_t *bytes, size_t size, bool *ret_is_pipe_format)
{
	for (size_t i = 0; i < PF_ARRAY_SIZE(foreign_formats); i++) {
		size_t len = strlen(foreign_formats[i].magic);

		if (size >= len && !memcmp(bytes, foreign_formats[i].magic, len))
			return pf_error_at(PF_ERR_UNSUPPORTED, 0, "%s",
					   foreign_formats[i].complaint);
	}
	if (!size)
		return pf_error_at(PF_ERR_FORMAT, 0,
				   "not a perf.data file: it is empty. If perf record "
				   "was to write it, see why that failed");
	if (memcmp(bytes, PF_MAGIC, PF_MIN(size, PF_MAGIC_SIZE)) != 0)
		return pf_error_at(PF_ERR_FORMAT, 0,
				   "not a perf.data file: it does not start with " PF_MAGIC);
	if (size < PF_PIPE_HEADER_SIZE)
		return pf_error_at(PF_ERR_TRUNCATED, size, "truncated inside the header");

	uint64_t header_size = pf_load_u64(bytes + PF_MAGIC_SIZE);

	if (header_size != PF_PIPE_HEADER_SIZE && header_size < PF_FILE_HEADER_SIZE)
		return pf_error_at(PF_ERR_FORMAT, HEADER_FIELD(size),
				   "the header gives its own size as %" PRIu64, header_size);
	*ret_is_pipe_format = header_size == PF_PIPE_HEADER_SIZE;
	return NULL;
}

static bool lies_in_file(const struct pf_input *input, struct pf_section section)
{
	uint64_t file_size = (uint64_t)input->file_stat.st_size;

	return section.offset <= file_size && section.size <= file_size - section.offset;
}

/* The attrs and their ids lie outside the data, and all on one side of it or the other. */
static struct pf_error *check_attr_section(struct pf_input *input, struct pf_section section,
					   uint64_t named_at, const char *what)
{
	const struct pf_section *data = &input->header.data;

	if (!section.size)
		return NULL;
	if (!lies_in_file(input, section))
		return pf_error_at(PF_ERR_TRUNCATED, named_at,
				   "truncated or corrupt: the %s lie past the end of the file",
				   what);
	if (section.offset >= input->header.size && section.offset + section.size <= data->offset)
		return NULL;
	if (section.offset < data->offset || section.offset - data->offset < data->size)
		return pf_error_at(PF_ERR_FORMAT, named_at, "the %s overlap the header or the data",
				   what);
	input->attrs_follow_data = true;
	return NULL;
}

static struct pf_error *read_event(struct pf_input *input, uint64_t offset)
{
	uint8_t entry[PF_MAX_ATTR_SIZE + sizeof(struct pf_section)];
	struct pf_section ids;
	size_t attr_size = input->header.attr_entry_size - sizeof(ids);
	struct pf_error *err = pf_file_read(&input->file, offset, entry, attr_size + sizeof(ids));

	if (err)
		return err;
	memcpy(&ids, entry + attr_size, sizeof(ids));
	err = check_attr_section(input, ids, offset + attr_size, "event ids");
	if (err)
		return err;

	/* One id past the limit is enough to be refused. */
	size_t count = PF_MIN(ids.size / sizeof(uint64_t), PF_MAX_EVENT_IDS + 1);
	void *bytes = calloc(count + 1, sizeof(uint64_t));

	if (!bytes)
		return pf_error_no_memory();
	err = pf_file_read(&input->file, ids.offset, bytes, count * sizeof(uint64_t));
	if (!err)
		err = pf_events_add(&input->events, entry, attr_size, bytes, count, offset);
	free(bytes);
	return err;
}

static struct pf_error *read_events(struct pf_input *input)
{
	const struct pf_file_header *header = &input->header;
	uint64_t each = header->attr_entry_size;

	if (each < PERF_ATTR_SIZE_VER0 + sizeof(struct pf_section) ||
	    each > PF_MAX_ATTR_SIZE + sizeof(struct pf_section))
		return pf_error_at(PF_ERR_FORMAT, HEADER_FIELD(attr_entry_size),
				   "the header gives an attr entry's size as %" PRIu64, each);
	if (header->attrs.size % each)
		return pf_error_at(PF_ERR_FORMAT, HEADER_FIELD(attrs),
				   "the attrs are not a whole number of entries");

	struct pf_error *err =
		check_attr_section(input, header->attrs, HEADER_FIELD(attrs), "attrs");

	for (uint64_t at = 0; !err && at < header->attrs.size; at += each)
		err = read_event(input, header->attrs.offset + at);
	return err;
}

static struct pf_error *check_build_ids(const struct pf_input *input, uint64_t offset)
{
	struct pf_cursor cursor = pf_features_cursor(&input->features, PF_FEATURE_BUILD_ID);
	struct pf_build_id_entry entry;
	size_t good = 0;

	while (pf_build_id_entry_next(&cursor, &entry))
		good = cursor.pos;
	if (cursor.overrun)
		return pf_error_at(PF_ERR_FORMAT, offset + good, "a build-id entry is malformed");
	return NULL;
}

static struct pf_error *read_feature(struct pf_input *input, unsigned id, struct pf_section section)
{
	uint8_t *bytes = pf_features_reset(&input->features, id, section.size);

	if (!bytes)
		return pf_error_no_memory();

	struct pf_error *err = pf_file_read(&input->file, section.offset, bytes, section.size);

	return !err && id == PF_FEATURE_BUILD_ID ? check_build_ids(input, section.offset) : err;
}

/* The table follows the data, with a section for each bit that is set. */
static struct pf_section feature_table(const struct pf_file_header *header)
{
	struct pf_section table = { header->data.offset + header->data.size, 0 };

	for (unsigned id = 0; id < PF_FEATURE_COUNT; id++)
		if (pf_header_has_feature(header, id))
			table.size += sizeof(struct pf_section);
	return table;
}

/* Those that lie past the end of the file are left out, and the input is marked as cut. */
static struct pf_error *read_features(struct pf_input *input)
{
	struct pf_section table = feature_table(&input->header);
	struct pf_section sections[PF_FEATURE_COUNT];
	uint64_t total = 0;

	if (!lies_in_file(input, input->header.data) || !lies_in_file(input, table)) {
		input->condition = PF_INPUT_CUT;
		return NULL;
	}

	struct pf_error *err = pf_file_read(&input->file, table.offset, sections, table.size);

	for (unsigned id = 0, next = 0; !err && id < PF_FEATURE_COUNT; id++) {
		if (!pf_header_has_feature(&input->header, id))
			continue;

		struct pf_section section = sections[next++];

		if (!lies_in_file(input, section)) {
			input->condition = PF_INPUT_CUT;
			continue;
		}
		total += section.size;
		if (total > PF_MAX_FEATURE_BYTES)
			return pf_error_at(PF_ERR_LIMIT, section.offset,
					   "the header's features take more than %zu MiB",
					   PF_MAX_FEATURE_BYTES / PF_MIB);
		err = read_feature(input, id, section);
	}
	return err ? err : pf_features_name_events(&input->features, &input->events);
}

/* Data of size 0 is followed by a feature table if the file was finished, else by records. */
static struct pf_error *detect_killed(struct pf_input *input)
{
	struct pf_section table = feature_table(&input->header);
	struct pf_section first;

	/* Attrs after the data are written last, so they show that the file was finished. */
	if (input->header.data.size || input->attrs_follow_data)
		return NULL;
	if (!table.size && table.offset == (uint64_t)input->file_stat.st_size)
		return NULL;
	input->condition = PF_INPUT_KILLED;
	if (!table.size || !lies_in_file(input, table))
		return NULL;

	/* Read as an offset, a record's header is at least 2^51. */
	struct pf_error *err = pf_file_read(&input->file, table.offset, &first, sizeof(first));

	if (!err && first.offset >= table.offset + table.size && lies_in_file(input, first))
		input->condition = PF_INPUT_WHOLE;
	return err;
}

struct pf_error *pf_header_read(struct pf_input *input)
{
	struct pf_file_header *header = &input->header;
	uint64_t file_size = (uint64_t)input->file_stat.st_size;

	if (file_size < sizeof(*header))
		return pf_error_at(PF_ERR_TRUNCATED, file_size, "truncated inside the header");

	struct pf_error *err = pf_file_read(&input->file, 0, header, sizeof(*header));

	if (err)
		return err;
	if (pf_header_has_feature(header, PF_FEATURE_SIMPLEPERF_META))
		return pf_error_at(PF_ERR_UNSUPPORTED, HEADER_FIELD(feature_bits),
				   "a simpleperf recording, whose own records are not supported");
	if (header->size < sizeof(*header) || header->data.offset < header->size)
		return pf_error_at(PF_ERR_FORMAT, HEADER_FIELD(data),
				   "the data starts inside the header");
	if (header->data.offset > file_size)
		return pf_error_at(PF_ERR_TRUNCATED, file_size,
				   "truncated before the data starts: 0 good records");
	err = read_events(input);
	if (!err)
		err = detect_killed(input);
	if (!err && input->condition != PF_INPUT_KILLED)
		err = read_features(input);

	bool ends_early = input->condition != PF_INPUT_KILLED && lies_in_file(input, header->data);

	input->parts[0].start = header->data.offset;
	input->parts[0].end = ends_early ? header->data.offset + header->data.size : file_size;
	return err;
}

static size_t attr_size_in(const struct pf_record *record)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };

	pf_cursor_u32(&cursor); /* attr.type */

	uint32_t size = pf_cursor_u32(&cursor);

	return size ? size : PERF_ATTR_SIZE_VER0;
}

struct pf_error *pf_header_check_attr(const struct pf_record *record)
{
	size_t size = attr_size_in(record);

	if (size >= PERF_ATTR_SIZE_VER0 && size <= PF_MAX_ATTR_SIZE &&
	    PF_RECORD_HEADER_SIZE + size <= record->size)
		return NULL;
	return pf_error_at(PF_ERR_FORMAT, record->offset,
			   "corrupt: an ATTR record gives its attr's size as %zu", size);
}

static struct pf_error *absorb_attr(struct pf_input *input, const struct pf_record *record)
{
	const uint8_t *attr = record->bytes + PF_RECORD_HEADER_SIZE;
	size_t size = attr_size_in(record);
	size_t id_count = (record->size - PF_RECORD_HEADER_SIZE - size) / sizeof(uint64_t);

	return pf_events_add(&input->events, attr, size, attr + size, id_count, record->offset);
}

static struct pf_error *absorb_feature(struct pf_input *input, struct pf_cursor *cursor)
{
	uint64_t id = pf_cursor_u64(cursor);

	/* An empty feature marks the end of the features, whatever its number. */
	if (id >= PF_FEATURE_COUNT || cursor->overrun || cursor->pos == cursor->size)
		return NULL;

	struct pf_error *err =
		pf_features_set(&input->features, (unsigned)id, cursor->bytes + cursor->pos,
				cursor->size - cursor->pos);

	if (!err && id == PF_FEATURE_EVENT_DESC)
		err = pf_features_name_events(&input->features, &input->events);
	return err;
}

static struct pf_error *absorb_update(struct pf_input *input, struct pf_cursor *cursor)
{
	uint64_t kind = pf_cursor_u64(cursor);
	struct pf_event *event = pf_events_find(&input->events, pf_cursor_u64(cursor));
	const char *name = pf_cursor_text(cursor, cursor->size - cursor->pos);

	return kind == EVENT_UPDATE_NAME && event && *name ? pf_event_rename(event, name) : NULL;
}

struct pf_error *pf_header_absorb(struct pf_input *input, const struct pf_record *record)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };

	if (record->type == PF_RECORD_EVENT_UPDATE)
		return absorb_update(input, &cursor);
	if (input->is_pipe_format && record->type == PF_RECORD_ATTR)
		return absorb_attr(input, record);
	if (input->is_pipe_format && record->type == PF_RECORD_FEATURE)
		return absorb_feature(input, &cursor);
	return NULL;
}
