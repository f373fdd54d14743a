#include "perfdata/unpacker.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "perfdata/cursor.h"

struct pf_unpacker {
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer input;
	bool drained; /* zstd has given all that it can make of its input */
	uint32_t outer_type;
	uint64_t outer_offset;
	uint64_t total_in;
	uint64_t total_out;
	size_t pos;
	size_t len;
	uint8_t bytes[256 * PF_KIB];
};

struct pf_error *pf_unpacker_create(struct pf_unpacker **ret)
{
	struct pf_unpacker *unpacker = calloc(1, sizeof(*unpacker));

	if (unpacker)
		unpacker->zstd = ZSTD_createDCtx();
	if (!unpacker || !unpacker->zstd) {
		free(unpacker);
		return pf_error_no_memory();
	}
	unpacker->drained = true;
	*ret = unpacker;
	return NULL;
}

void pf_unpacker_destroy(struct pf_unpacker *unpacker)
{
	if (unpacker)
		ZSTD_freeDCtx(unpacker->zstd);
	free(unpacker);
}

struct pf_error *pf_unpacker_feed(struct pf_unpacker *unpacker, const struct pf_record *outer)
{
	struct pf_cursor cursor = { outer->bytes, outer->size, PF_RECORD_HEADER_SIZE, false };
	uint64_t size = outer->type == PF_RECORD_COMPRESSED2 ? pf_cursor_u64(&cursor)
							     : cursor.size - cursor.pos;
	const uint8_t *bytes = pf_cursor_take(&cursor, size, 1);

	if (!bytes)
		return pf_error_at(PF_ERR_FORMAT, outer->offset,
				   "a compressed record is shorter than its data");
	unpacker->input = (ZSTD_inBuffer){ bytes, size, 0 };
	unpacker->drained = !size;
	unpacker->outer_type = outer->type;
	unpacker->outer_offset = outer->offset;
	unpacker->total_in += size;
	return NULL;
}

static struct pf_error *decompress(struct pf_unpacker *unpacker)
{
	size_t kept = unpacker->len - unpacker->pos;
	ZSTD_outBuffer output = { unpacker->bytes, sizeof(unpacker->bytes), kept };

	memmove(unpacker->bytes, unpacker->bytes + unpacker->pos, kept);
	unpacker->pos = 0;
	unpacker->len = kept;

	size_t result = ZSTD_decompressStream(unpacker->zstd, &output, &unpacker->input);

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return pf_error_no_memory();
	if (ZSTD_isError(result))
		return pf_error_at(PF_ERR_FORMAT, unpacker->outer_offset,
				   "compressed data is corrupt (zstd: %s)",
				   ZSTD_getErrorName(result));
	unpacker->len = output.pos;
	unpacker->drained = unpacker->input.pos == unpacker->input.size && output.pos < output.size;
	unpacker->total_out += output.pos - kept;
	if (unpacker->total_out > PF_EXPANSION_ALLOWANCE + unpacker->total_in * PF_MAX_EXPANSION)
		return pf_error_at(PF_ERR_LIMIT, unpacker->outer_offset,
				   "compressed data expands more than %d times", PF_MAX_EXPANSION);
	return NULL;
}

/* The size that the next record claims, or that of a header if it is not all there yet. */
static size_t next_size(const struct pf_unpacker *unpacker)
{
	if (unpacker->len - unpacker->pos < PF_RECORD_HEADER_SIZE)
		return PF_RECORD_HEADER_SIZE;
	return pf_load_u16(unpacker->bytes + unpacker->pos + PF_RECORD_SIZE_AT);
}

struct pf_error *pf_unpacker_next(struct pf_unpacker *unpacker, struct pf_record *ret)
{
	ret->bytes = NULL;
	while (next_size(unpacker) > unpacker->len - unpacker->pos) {
		if (unpacker->drained)
			return NULL;

		struct pf_error *err = decompress(unpacker);

		if (err)
			return err;
	}
	*ret = (struct pf_record){
		.bytes = unpacker->bytes + unpacker->pos,
		.size = (uint32_t)next_size(unpacker),
		.type = pf_load_u32(unpacker->bytes + unpacker->pos),
		.packed_in = unpacker->outer_type,
		.offset = unpacker->outer_offset,
	};
	unpacker->pos += ret->size;
	return NULL;
}

size_t pf_unpacker_reset(struct pf_unpacker *unpacker)
{
	size_t dropped = unpacker->len - unpacker->pos;

	ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
	unpacker->drained = true;
	unpacker->pos = unpacker->len = 0;
	return dropped;
}
