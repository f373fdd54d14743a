#include "perfdata/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "perfdata/header.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"
#include "perfdata/unpacker.h"
#include "perfdata/window.h"

#define MOST_STRAY_BYTES 2

/* Below this size, copying a sample costs less than the system call that skips it. */
#define SKIM_ABOVE (3 * PF_KIB)

struct pf_reader {
	struct pf_input *input;
	struct pf_reader_options options;
	size_t part;
	bool part_ended;
	struct pf_window window;
	struct pf_unpacker *unpacker; /* NULL until a compressed record is met */
	/* Those declared so far, so that each pass over pipe format reads a record alike. */
	struct pf_events events;
	uint64_t payload_left;
	bool skimmed; /* the last record */
	uint64_t good_records;
	uint64_t last_time;
	uint64_t earlier_parts_size;
	struct pf_losses losses;
	uint8_t buffer[PF_WINDOW_SIZE];
};

struct pf_error *pf_reader_create(struct pf_input *input, const struct pf_reader_options *options,
				  struct pf_reader **ret)
{
	struct pf_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return pf_error_no_memory();
	reader->input = input;
	reader->options = *options;
	reader->events = input->events;
	if (input->is_pipe_format)
		reader->events.count = 0;
	pf_window_start(&reader->window, input->file, input->parts[0].start, input->parts[0].end,
			reader->buffer);
	*ret = reader;
	return NULL;
}

void pf_reader_destroy(struct pf_reader *reader)
{
	if (!reader)
		return;
	if (reader->part)
		pf_file_close(&reader->window.file);
	pf_unpacker_destroy(reader->unpacker);
	free(reader);
}

struct pf_error *pf_reader_next_part(struct pf_reader *reader, bool *ret)
{
	struct pf_file file;

	*ret = reader->part + 1 < reader->input->part_count;
	if (!*ret)
		return NULL;
	if (reader->part)
		pf_file_close(&reader->window.file);
	reader->earlier_parts_size += reader->window.end;

	const struct pf_part *part = &reader->input->parts[++reader->part];
	struct pf_error *err = pf_input_open_file(part->path, &file);

	pf_window_start(&reader->window, file, part->start, part->end, reader->buffer);
	reader->part_ended = false;
	return err;
}

static bool is_compressed(uint32_t type)
{
	return type == PF_RECORD_COMPRESSED || type == PF_RECORD_COMPRESSED2;
}

static bool has_payload(uint32_t type)
{
	return type == PF_RECORD_AUXTRACE || type == PF_RECORD_TRACING_DATA;
}

static struct pf_error *check_header(const struct pf_record *record)
{
	uint32_t type = record->type;

	if (type >= PF_RECORD_FIRST_SIMPLEPERF && type <= PF_RECORD_LAST_SIMPLEPERF)
		return pf_error_at(PF_ERR_UNSUPPORTED, record->offset,
				   "a simpleperf recording, whose own records are not supported");
	if (!type || type > PF_RECORD_LAST || record->size < PF_RECORD_HEADER_SIZE ||
	    (record->packed_in && (is_compressed(type) || has_payload(type))))
		return pf_error_at(PF_ERR_FORMAT, record->offset,
				   "corrupt: no %srecord has type %" PRIu32 " and size %" PRIu32,
				   record->packed_in ? "compressed " : "", type, record->size);
	return NULL;
}

static struct pf_error *runs_past_end(const struct pf_reader *reader, uint64_t offset)
{
	const struct pf_input *input = reader->input;

	if (!reader->part && !input->is_pipe_format && input->condition == PF_INPUT_WHOLE)
		return pf_error_at(PF_ERR_FORMAT, offset,
				   "corrupt: a record runs past the end of the data");
	return pf_error_at(PF_ERR_TRUNCATED, offset, "truncated: the input ends inside a record");
}

static void take(struct pf_window *window, uint32_t type, size_t size, struct pf_record *ret)
{
	*ret = (struct pf_record){
		.bytes = pf_window_bytes(window),
		.size = (uint32_t)size,
		.type = type,
		.offset = window->offset,
	};
	pf_window_skip(window, size);
}

static struct pf_error *next_payload(struct pf_reader *reader, struct pf_record *ret)
{
	size_t size = PF_MIN(reader->payload_left, PF_WINDOW_MAX_NEED);
	struct pf_error *err = pf_window_need(&reader->window, size);

	if (err)
		return err;
	if (size > pf_window_left(&reader->window))
		return runs_past_end(reader, reader->window.offset);
	take(&reader->window, PF_RECORD_PAYLOAD, size, ret);
	reader->payload_left -= size;
	return NULL;
}

static struct pf_error *start_payload(struct pf_reader *reader, const struct pf_record *record)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };
	uint64_t size = record->type == PF_RECORD_AUXTRACE ? pf_cursor_u64(&cursor)
							   : pf_cursor_u32(&cursor);

	if (cursor.overrun || size > pf_window_left(&reader->window))
		return runs_past_end(reader, record->offset);
	reader->payload_left = size;
	return NULL;
}

static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' && (bytes[i] < '\t' || bytes[i] > '\r') && bytes[i] != '\033')
			return false;
	return true;
}

/* With 2>&1, perf's last words follow the stream. A record's type always holds a zero byte. */
static struct pf_error *try_text(struct pf_reader *reader, struct pf_record *ret)
{
	struct pf_window *window = &reader->window;
	size_t size = PF_MIN(pf_window_buffered(window), sizeof(uint32_t));

	if (!reader->input->is_pipe_format || !is_text(pf_window_bytes(window), size))
		return NULL;

	struct pf_error *err = pf_window_need(window, PF_WINDOW_MAX_NEED);

	size = PF_MIN(pf_window_buffered(window), PF_WINDOW_MAX_NEED);
	if (!err && size > 1 && size < PF_WINDOW_MAX_NEED &&
	    is_text(pf_window_bytes(window), size)) {
		take(window, PF_RECORD_TEXT, size, ret);
		reader->losses.text_bytes = size;
	}
	return err;
}

/* The next record as it lies in the file. */
static struct pf_error *next_outer(struct pf_reader *reader, struct pf_record *ret)
{
	struct pf_window *window = &reader->window;
	struct pf_error *err = pf_window_need(window, PF_RECORD_HEADER_SIZE);

	if (!err && pf_window_left(window))
		err = try_text(reader, ret);
	if (err || !pf_window_left(window))
		return err;
	/* Such as the newline of an echo, which perf passes over. */
	if (pf_window_left(window) <= MOST_STRAY_BYTES && reader->input->is_pipe_format) {
		reader->losses.stray_bytes = pf_window_left(window);
		take(window, PF_RECORD_TEXT, reader->losses.stray_bytes, ret);
		return NULL;
	}
	if (pf_window_left(window) < PF_RECORD_HEADER_SIZE)
		return runs_past_end(reader, window->offset);

	struct pf_record header = {
		.type = pf_load_u32(pf_window_bytes(window)),
		.size = pf_load_u16(pf_window_bytes(window) + PF_RECORD_SIZE_AT),
		.offset = window->offset,
	};

	err = check_header(&header);
	if (err)
		return err;
	/* What is unpacked will be copied to where a lent buffer has this record. */
	if (is_compressed(header.type))
		pf_reader_lend(reader, NULL);
	reader->skimmed = reader->options.skim && window->file.seekable &&
			  header.type == PERF_RECORD_SAMPLE && header.size > SKIM_ABOVE;
	err = pf_window_need(window, reader->skimmed ? PF_SAMPLE_HEAD_SIZE : header.size);
	if (err)
		return err;
	if (header.size > pf_window_left(window))
		return runs_past_end(reader, header.offset);
	take(window, header.type, header.size, ret);
	return has_payload(header.type) ? start_payload(reader, ret) : NULL;
}

static struct pf_error *next_unpacked(struct pf_reader *reader, struct pf_record *ret)
{
	for (;;) {
		struct pf_error *err =
			reader->unpacker ? pf_unpacker_next(reader->unpacker, ret) : NULL;

		if (err || ret->bytes)
			return err ? err : check_header(ret);
		err = next_outer(reader, ret);
		if (err || !ret->bytes || !is_compressed(ret->type))
			return err;
		if (!reader->unpacker)
			err = pf_unpacker_create(&reader->unpacker);
		if (!err)
			err = pf_unpacker_feed(reader->unpacker, ret);
		if (err)
			return err;
	}
}

static struct pf_error *inspect_sample(struct pf_reader *reader, struct pf_record *record)
{
	struct pf_sample sample;

	record->event = pf_events_of_record(&reader->events, record->bytes, record->size);
	if (!record->event)
		return NULL;

	const char *fault = reader->skimmed ? pf_sample_parse_head(record, &sample)
					    : pf_sample_parse(record, &sample);

	if (fault)
		return pf_error_at(PF_ERR_FORMAT, record->offset, "corrupt: %s", fault);
	if (record->event->attr.sample_type & PERF_SAMPLE_TIME)
		reader->last_time = sample.time;
	record->when = reader->last_time;
	return NULL;
}

static struct pf_error *declare_event(struct pf_reader *reader, const struct pf_record *record)
{
	size_t declared = reader->events.count + 1;
	struct pf_error *err = pf_header_check_attr(record);

	if (!err && reader->options.first_pass)
		err = pf_header_absorb(reader->input, record);
	reader->events = reader->input->events;
	reader->events.count = PF_MIN(declared, reader->events.count);
	return err;
}

static struct pf_error *inspect(struct pf_reader *reader, struct pf_record *record)
{
	const struct pf_events *events = &reader->events;
	struct pf_sideband sideband;
	struct pf_error *err = NULL;

	if (record->type == PERF_RECORD_SAMPLE) {
		err = inspect_sample(reader, record);
	} else if (pf_is_sideband(record->type)) {
		if (!pf_sideband_parse(record, &sideband))
			return pf_error_at(PF_ERR_FORMAT, record->offset,
					   "corrupt: a record of type %" PRIu32 " is too short",
					   record->type);
		record->when = pf_sideband_time(events, record);
	} else if (record->type == PF_RECORD_ATTR && reader->input->is_pipe_format) {
		err = declare_event(reader, record);
	} else if (reader->options.first_pass) {
		err = pf_header_absorb(reader->input, record);
	}
	if (!pf_events_have_timestamps(events))
		record->when = reader->good_records;
	if (!err && record->type <= PF_RECORD_LAST)
		reader->good_records++;
	return err;
}

/* Turns damage into a loss, or else says what could be saved. */
static struct pf_error *handle_damage(struct pf_reader *reader, struct pf_error *err)
{
	struct pf_losses *losses = &reader->losses;
	uint64_t offset = err->file_off;

	/* A record whose payload is cut has been handed out already, and cannot be taken back. */
	if ((err->code != PF_ERR_FORMAT && err->code != PF_ERR_TRUNCATED) || reader->payload_left)
		return err;
	if (!reader->options.salvage && reader->input->condition != PF_INPUT_KILLED) {
		struct pf_error *advice = pf_error_at(
			err->code, offset, "%s, after %" PRIu64 " good records%s", err->message,
			reader->good_records, reader->good_records ? "; --salvage keeps them" : "");

		pf_error_destroy(err);
		return advice;
	}
	pf_error_destroy(err);
	if (!losses->damaged)
		losses->first_offset = offset;
	losses->damaged = true;
	if (reader->window.end != UINT64_MAX && reader->window.end > offset)
		losses->damaged_bytes += reader->window.end - offset;
	return NULL;
}

struct pf_error *pf_reader_next(struct pf_reader *reader, struct pf_record *ret)
{
	const struct pf_input *input = reader->input;

	ret->bytes = NULL;
	reader->skimmed = false;
	if (reader->part_ended)
		return NULL;

	struct pf_error *err =
		reader->payload_left ? next_payload(reader, ret) : next_unpacked(reader, ret);

	if (!err && ret->bytes)
		err = inspect(reader, ret);
	if (!err && ret->bytes)
		return NULL;
	if (!err && !reader->part && input->condition == PF_INPUT_CUT)
		err = pf_error_at(PF_ERR_TRUNCATED, (uint64_t)input->file_stat.st_size,
				  "truncated: the file is shorter than its header says");
	ret->bytes = NULL;
	reader->part_ended = true;

	/* perf itself can leave the stream so: it does not flush what its last record left over. */
	size_t unfinished = reader->unpacker ? pf_unpacker_reset(reader->unpacker) : 0;

	if (!err)
		reader->losses.unfinished_bytes += unfinished;
	return err ? pf_error_in(handle_damage(reader, err), reader->window.file.path) : NULL;
}

bool pf_reader_left_in_file(const struct pf_reader *reader)
{
	return reader->skimmed && !reader->part;
}

struct pf_error *pf_reader_copy(struct pf_reader *reader, const struct pf_record *record,
				uint8_t *ret)
{
	if (reader->skimmed)
		return pf_file_read(&reader->window.file, record->offset, ret, record->size);
	if (record->bytes != ret)
		memcpy(ret, record->bytes, record->size);
	return NULL;
}

void pf_reader_lend(struct pf_reader *reader, uint8_t *buffer)
{
	struct pf_window *window = &reader->window;

	if (!buffer && window->bytes != reader->buffer)
		pf_window_move(window, reader->buffer);
	/* A stream is often read far past where the caller stops, and the rest would move twice. */
	else if (buffer && window->file.seekable && !reader->unpacker)
		pf_window_move(window, buffer);
}

size_t pf_reader_part(const struct pf_reader *reader)
{
	return reader->part;
}

uint64_t pf_reader_progress(const struct pf_reader *reader)
{
	return reader->earlier_parts_size + reader->window.offset;
}

const struct pf_losses *pf_reader_losses(const struct pf_reader *reader)
{
	return &reader->losses;
}
