#include "container.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
	RECORD_ATTR = 64,
	RECORD_FINISHED_ROUND = 68,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FILE_HEADER_BYTES = 104,
	PIPE_HEADER_BYTES = 16
};

/* Odd, so that records straddle, and small enough for one record even if it does not compress. */
enum {
	COMPRESSED_PIECE = 60001
};

struct stream {
	FILE *file;
	ZSTD_CStream *zstd;
};

struct container {
	const struct header *header;
	const struct spec *spec;
	struct stream main, *per_cpu; /* the latter only in a directory */
	struct buffer *rings;
	unsigned next_cpu;
	uint64_t attributes_offset, data_offset;
};

static struct stream open_stream(const struct spec *spec, const char *path)
{
	struct stream stream = { .file = fopen(path, "we") };

	if (!stream.file)
		die("cannot create %s: %s", path, strerror(errno));
	if (spec->zstd) {
		stream.zstd = ZSTD_createCStream();
		ZSTD_initCStream(stream.zstd, 1);
	}
	return stream;
}

static void close_stream(const struct spec *spec, struct stream *stream)
{
	if (ferror(stream->file) || fclose(stream->file) != 0)
		die("cannot write %s", spec->path);
	ZSTD_freeCStream(stream->zstd);
}

/* Errors stay on the stream, and are reported when it is closed. */
static void write_and_free(struct stream *stream, struct buffer *bytes)
{
	if (bytes->size)
		fwrite(bytes->data, 1, bytes->size, stream->file);
	buffer_free(bytes);
}

static void write_marker(struct stream *stream, uint32_t type)
{
	struct buffer out = { 0 };

	end_record(&out, begin_record(&out, type, 0));
	write_and_free(stream, &out);
}

/* All the pieces form one zstd frame, which is flushed but never ended. */
static void write_compressed(const struct spec *spec, struct stream *stream, const uint8_t *data,
			     size_t size)
{
	static uint8_t packed[ZSTD_COMPRESSBOUND(COMPRESSED_PIECE)];
	ZSTD_inBuffer from = { data, size, 0 };
	ZSTD_outBuffer to = { packed, sizeof(packed), 0 };
	bool is_padded = spec->zstd == ZSTD_RECORD_83;
	struct buffer out = { 0 };

	if (ZSTD_compressStream2(stream->zstd, &to, &from, ZSTD_e_flush) != 0)
		die("cannot compress %s", spec->path);
	begin_record(&out, is_padded ? RECORD_COMPRESSED2 : RECORD_COMPRESSED, 0);
	if (is_padded)
		put_u64(&out, to.pos);
	put_bytes(&out, packed, to.pos);
	if (is_padded)
		put_zeros(&out, -to.pos % 8);
	end_record(&out, 0);
	write_and_free(stream, &out);
}

static void write_pipe_header(struct container *container)
{
	struct buffer out = { 0 };

	put_bytes(&out, "PERFILE2", 8);
	put_u64(&out, PIPE_HEADER_BYTES);
	for (unsigned event = 0; event < event_count(container->spec); event++) {
		size_t start = begin_record(&out, RECORD_ATTR, 0);

		put_attribute(&out, container->spec, event);
		put_event_ids(&out, container->spec, event);
		end_record(&out, start);
	}
	/* The number one past the last feature says that there are no more. */
	for (unsigned feature = FEATURE_BUILD_ID + 1; feature <= FEATURE_LIMIT; feature++) {
		size_t start = begin_record(&out, RECORD_FEATURE, 0);

		put_u64(&out, feature);
		size_t empty = out.size;

		if (feature < FEATURE_LIMIT)
			put_feature(&out, container->header, feature);
		if (feature < FEATURE_LIMIT && out.size == empty)
			out.size = start;
		else
			end_record(&out, start);
	}
	write_and_free(&container->main, &out);
}

static void write_attributes(struct container *container)
{
	const struct spec *spec = container->spec;
	uint64_t ids_size = spec->cpus * sizeof(uint64_t);
	struct buffer out = { 0 };

	put_zeros(&out, FILE_HEADER_BYTES);
	for (unsigned event = 0; event < event_count(spec); event++)
		put_event_ids(&out, spec, event);
	container->attributes_offset = out.size;
	for (unsigned event = 0; event < event_count(spec); event++) {
		put_attribute(&out, spec, event);
		put_u64(&out, FILE_HEADER_BYTES + event * ids_size);
		put_u64(&out, ids_size);
	}
	container->data_offset = out.size;
	write_and_free(&container->main, &out);
}

/* Returns the bitmap of the features that it wrote. */
static uint64_t write_features(struct container *container, uint64_t table_offset)
{
	struct buffer table = { 0 }, sections[FEATURE_LIMIT] = { 0 };
	uint64_t present = 0, offset = table_offset;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		put_feature(&sections[feature], container->header, feature);
		if (sections[feature].size) {
			present |= 1ULL << feature;
			offset += 2 * sizeof(uint64_t);
		}
	}
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (sections[feature].size) {
			put_u64(&table, offset);
			put_u64(&table, sections[feature].size);
			offset += sections[feature].size;
		}
	}
	write_and_free(&container->main, &table);
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		write_and_free(&container->main, &sections[feature]);
	return present;
}

static void finish_file(struct container *container)
{
	uint64_t data_end = ftello(container->main.file);
	uint64_t features = write_features(container, data_end);
	uint64_t attributes_size = container->data_offset - container->attributes_offset;
	struct buffer out = { 0 };

	put_bytes(&out, "PERFILE2", 8);
	put_u64(&out, FILE_HEADER_BYTES);
	put_u64(&out, attributes_size / event_count(container->spec));
	put_u64(&out, container->attributes_offset);
	put_u64(&out, attributes_size);
	put_u64(&out, container->data_offset);
	put_u64(&out, data_end - container->data_offset);
	put_zeros(&out, 2 * sizeof(uint64_t));
	put_u64(&out, features);
	if (fseeko(container->main.file, 0, SEEK_SET) != 0)
		die("cannot seek in %s; use container=pipe", container->spec->path);
	write_and_free(&container->main, &out);
}

static void open_directory(struct container *container)
{
	const struct spec *spec = container->spec;
	char path[PATH_MAX];

	if (mkdir(spec->path, 0777) != 0 && errno != EEXIST)
		die("cannot create %s: %s", spec->path, strerror(errno));
	snprintf(path, sizeof(path), "%s/data", spec->path);
	container->main = open_stream(spec, path);
	container->per_cpu = allocate(spec->cpus * sizeof(struct stream));
	for (unsigned cpu = 0; cpu < spec->cpus; cpu++) {
		snprintf(path, sizeof(path), "%s/data.%u", spec->path, cpu);
		container->per_cpu[cpu] = open_stream(spec, path);
	}
}

struct container *container_open(const struct header *header)
{
	struct container *container = allocate(sizeof(*container));
	const struct spec *spec = header->spec;

	container->header = header;
	container->spec = spec;
	container->rings = allocate(spec->cpus * sizeof(struct buffer));
	if (spec->container == CONTAINER_DIRECTORY)
		open_directory(container);
	else
		container->main = open_stream(spec, spec->path);
	if (spec->container == CONTAINER_PIPE)
		write_pipe_header(container);
	else
		write_attributes(container);
	write_marker(&container->main, RECORD_FINISHED_INIT);
	return container;
}

struct buffer *container_ring(struct container *container, unsigned cpu)
{
	return &container->rings[cpu];
}

void container_drain_next(struct container *container)
{
	unsigned cpu = container->next_cpu;
	struct stream *stream = container->per_cpu ? &container->per_cpu[cpu] : &container->main;
	struct buffer *ring = &container->rings[cpu];

	if (stream->zstd) {
		for (size_t at = 0; at < ring->size; at += COMPRESSED_PIECE) {
			size_t left = ring->size - at;

			write_compressed(container->spec, stream, ring->data + at,
					 left < COMPRESSED_PIECE ? left : COMPRESSED_PIECE);
		}
	} else if (ring->size) {
		fwrite(ring->data, 1, ring->size, stream->file);
	}
	ring->size = 0;
	container->next_cpu = (cpu + 1) % container->spec->cpus;
	if (container->next_cpu == 0 && !container->per_cpu)
		write_marker(stream, RECORD_FINISHED_ROUND);
}

void container_close(struct container *container)
{
	const struct spec *spec = container->spec;

	while (container->next_cpu != 0)
		container_drain_next(container);
	for (unsigned cpu = 0; cpu < spec->cpus; cpu++) {
		container_drain_next(container);
		buffer_free(&container->rings[cpu]);
		if (container->per_cpu)
			close_stream(spec, &container->per_cpu[cpu]);
	}
	if (spec->container != CONTAINER_PIPE)
		finish_file(container);
	close_stream(spec, &container->main);
	free(container->per_cpu);
	free(container->rings);
	free(container);
}
