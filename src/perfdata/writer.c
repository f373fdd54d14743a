#include "perfdata/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "perfdata/original.h"
#include "perfdata/output.h"
#include "perfdata/preamble.h"
#include "perfdata/precopy.h"
#include "perfdata/trailer.h"

struct pf_writer {
	struct pf_input *input;
	struct pf_writer_options options;
	struct pf_output output;
	struct pf_precopy precopy;
	uint64_t reserved; /* the size that the file was given in advance */
	bool is_pipe_format;
	struct pf_appender first; /* its file is the output's */
	struct pf_appender later; /* a directory's data.N */
	size_t part;

	bool samples_changed;
	bool layout_changed;
	bool compression_declared;
	uint64_t packed_from;
	uint64_t packed_to;
	struct pf_move *moves;
	size_t move_count;
	size_t move_capacity;
	struct pf_written written;
};

struct pf_error *pf_writer_open(struct pf_input *input, const struct pf_writer_options *options,
				struct pf_writer **ret)
{
	struct pf_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return pf_error_no_memory();
	writer->input = input;
	writer->options = *options;
	writer->later.file.fd = -1;

	struct pf_error *err = pf_output_init(&writer->output, options->path, options->force, input,
					      options->scratch);

	if (err) {
		pf_writer_destroy(writer);
		return err;
	}
	writer->first.file = writer->output.file;
	writer->is_pipe_format = input->is_pipe_format || writer->output.kind == PF_OUTPUT_STREAM;
	*ret = writer;
	return NULL;
}

void pf_writer_destroy(struct pf_writer *writer)
{
	if (!writer)
		return;
	pf_precopy_stop(&writer->precopy);
	pf_file_close(&writer->later.file);
	pf_output_deinit(&writer->output);
	free(writer->moves);
	free(writer);
}

void pf_writer_expect_same_layout(struct pf_writer *writer, bool may_use_thread)
{
	const struct pf_input *input = writer->input;

	if (!input->file.seekable || !writer->first.file.seekable)
		return;
	writer->reserved = pf_file_reserve(&writer->first.file, (uint64_t)input->file_stat.st_size);
	if (may_use_thread)
		pf_precopy_start(&writer->precopy, input->file.fd, writer->first.file.fd);
}

static struct pf_error *set_compression_feature(struct pf_writer *writer, bool compressed)
{
	struct pf_features *features = &writer->input->features;
	struct pf_compression_feature feature =
		pf_compression_describe(features, writer->options.level);

	if (!compressed) {
		pf_features_remove(features, PF_FEATURE_COMPRESSED);
		return NULL;
	}
	if (writer->packed_to)
		feature.ratio = (uint32_t)(writer->packed_from / writer->packed_to);
	return pf_features_set(features, PF_FEATURE_COMPRESSED, &feature, sizeof(feature));
}

struct pf_error *pf_writer_begin(struct pf_writer *writer)
{
	struct pf_input *input = writer->input;
	enum pf_compression compression = writer->options.compression;
	struct pf_error *err = NULL;

	if (!writer->is_pipe_format) {
		writer->first.offset = input->header.data.offset;
		return pf_file_copy(&input->file, &writer->first.file, 0, writer->first.offset);
	}
	if (!input->is_pipe_format) {
		writer->compression_declared =
			compression == PF_COMPRESSION_ZSTD ||
			(compression == PF_COMPRESSION_KEEP &&
			 pf_features_have(&input->features, PF_FEATURE_COMPRESSED));
		err = set_compression_feature(writer, writer->compression_declared);
	}
	return err ? err
		   : pf_preamble_write(input, &writer->first, &writer->written.features_left_out);
}

/* Completes the data.N before `part`, empty ones too, and opens that part if there is one. */
static struct pf_error *go_to_part(struct pf_writer *writer, size_t part)
{
	struct pf_error *err = NULL;

	while (!err && writer->output.kind == PF_OUTPUT_DIRECTORY && writer->part < part) {
		if (writer->part)
			err = pf_output_close(&writer->output, &writer->later.file);
		writer->written.bytes += writer->later.offset;
		writer->later.offset = 0;
		if (++writer->part < writer->input->part_count && !err)
			err = pf_output_create(&writer->output,
					       writer->input->parts[writer->part].name,
					       &writer->later.file);
	}
	return err;
}

static struct pf_error *take_note(struct pf_writer *writer, const struct pf_block *block,
				  uint64_t offset)
{
	writer->layout_changed |= !block->keeps_layout;
	writer->compression_declared |= block->declares_compression;
	writer->packed_from += block->packed_from;
	writer->packed_to += block->packed_to;
	for (size_t i = 0; i < block->count; i++) {
		const struct pf_record *record = &block->records[i];

		writer->samples_changed |= record->changed;
		if (record->type != PF_RECORD_AUXTRACE || writer->is_pipe_format || block->part)
			continue;
		if (!PF_RESERVE(writer->moves, writer->move_capacity, writer->move_count + 1))
			return pf_error_no_memory();
		writer->moves[writer->move_count++] =
			(struct pf_move){ record->offset, offset + record->out_at };
	}
	return NULL;
}

/* For a block whose bytes, as they were read, are in place already. */
static struct pf_error *patch(struct pf_appender *appender, const struct pf_block *block)
{
	struct pf_error *err = NULL;

	for (size_t i = 0; !err && i < block->count; i++) {
		const struct pf_record *record = &block->records[i];

		if (record->changed)
			err = pf_file_write(&appender->file, record->offset, record->bytes,
					    record->size);
	}
	return err;
}

struct pf_error *pf_writer_put(struct pf_writer *writer, const struct pf_block *block,
			       const struct pf_compression_feature *feature)
{
	if (!block->count)
		return NULL;

	uint64_t copied = pf_precopy_stop(&writer->precopy);
	struct pf_error *err = go_to_part(writer, block->part);
	struct pf_appender *appender = writer->part ? &writer->later : &writer->first;
	const struct pf_record *last = &block->records[block->count - 1];
	size_t len = block->out_len;

	if (!err)
		err = take_note(writer, block, appender->offset);
	if (!err && writer->is_pipe_format && block->packed_to && !writer->compression_declared) {
		err = pf_preamble_write_feature(appender, PF_FEATURE_COMPRESSED, feature,
						sizeof(*feature));
		writer->compression_declared = true;
	}
	if (err)
		return err;
	/* Text is no part of a recording. It stays only where the output is the input. */
	if (last->type == PF_RECORD_TEXT && (writer->samples_changed || writer->layout_changed))
		len -= last->size;
	if (writer->layout_changed || block->part || appender->offset + len > copied)
		return pf_appender_write(appender, block->out, len);
	appender->offset += len;
	return patch(appender, block);
}

static struct pf_error *write_trailer(struct pf_writer *writer)
{
	struct pf_input *input = writer->input;
	struct pf_appender *appender = &writer->first;
	struct pf_error *err = NULL;

	if (!writer->samples_changed && !writer->layout_changed &&
	    input->condition == PF_INPUT_WHOLE && appender->offset == input->parts[0].end) {
		appender->offset = (uint64_t)input->file_stat.st_size;
		return pf_file_copy(&input->file, &appender->file, input->parts[0].end,
				    appender->offset);
	}
	pf_trailer_reindex(&input->features, writer->moves, writer->move_count);
	if (writer->samples_changed)
		err = pf_features_add_argument(&input->features, PF_CHANGED_MARK,
					       PF_CHANGED_MARK " " PACKAGE_VERSION);
	if (!err)
		err = set_compression_feature(writer, writer->packed_to != 0);
	return err ? err : pf_trailer_write(input, appender);
}

/* Packing the same records anew is no change. */
static bool is_worth_replacing(const struct pf_writer *writer)
{
	enum pf_compression compression = writer->options.compression;

	return writer->samples_changed || writer->input->condition != PF_INPUT_WHOLE ||
	       (compression != PF_COMPRESSION_KEEP && writer->layout_changed);
}

struct pf_error *pf_writer_finish(struct pf_writer *writer, struct pf_written *ret)
{
	if (writer->output.is_in_place && !is_worth_replacing(writer)) {
		*ret = (struct pf_written){ 0 };
		return pf_original_settle(
			writer->output.final_path,
			writer->options.force ? PF_DELETE_ORPHANS : PF_KEEP_ORPHANS, NULL);
	}

	struct pf_appender *appender = &writer->first;
	uint64_t copied = pf_precopy_stop(&writer->precopy);
	uint64_t size = PF_MAX(copied, writer->reserved);
	struct pf_error *err = go_to_part(writer, writer->input->part_count);

	if (!err && !writer->is_pipe_format)
		err = write_trailer(writer);
	if (!err && size > appender->offset &&
	    ftruncate(appender->file.fd, (off_t)appender->offset) != 0)
		err = pf_error_os(errno, appender->file.path, "cannot write");
	*ret = writer->written;
	ret->bytes += appender->offset;
	ret->has_replaced = writer->output.is_in_place;
	ret->is_compressed = writer->packed_to != 0;
	return err ? err : pf_output_publish(&writer->output);
}
