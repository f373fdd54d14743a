#include "perfdata/packer.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/array.h"

/*
 * perf gives up on a compressed record that yields no bytes. So ours hold whole flushed chunks, of
 * a size that fits a record even if it does not compress.
 */
#define CHUNK_SIZE (63 * PF_KIB)
#define LONG_HEADER_SIZE (PF_RECORD_HEADER_SIZE + sizeof(uint64_t))
#define MAX_PAYLOAD (PF_RECORD_MAX - LONG_HEADER_SIZE)
#define FEATURE_DATA_AT LONG_HEADER_SIZE

_Static_assert(ZSTD_COMPRESSBOUND(CHUNK_SIZE) <= MAX_PAYLOAD, "a chunk fits a record");

struct pf_packer {
	enum pf_compression compression;
	ZSTD_CCtx *zstd;
	size_t frame_left; /* bytes that the frame has yet to take */
	/* The compressed record being gathered, and at its end, a chunk that may not fit it. */
	size_t payload_size;
	size_t payload_expands_to;
	uint8_t payload[2 * MAX_PAYLOAD];
};

struct pf_error *pf_packer_create(enum pf_compression compression, struct pf_packer **ret)
{
	struct pf_packer *packer = calloc(1, sizeof(*packer));

	if (packer)
		packer->zstd = ZSTD_createCCtx();
	if (!packer || !packer->zstd) {
		free(packer);
		return pf_error_no_memory();
	}
	packer->compression = compression;
	*ret = packer;
	return NULL;
}

void pf_packer_destroy(struct pf_packer *packer)
{
	if (packer)
		ZSTD_freeCCtx(packer->zstd);
	free(packer);
}

/* The type of compressed record that is to hold this one, or 0. */
static uint32_t outer_type(const struct pf_packer *packer, const struct pf_record *record)
{
	if (packer->compression == PF_COMPRESSION_NONE)
		return 0;
	if (packer->compression == PF_COMPRESSION_KEEP)
		return record->packed_in;
	/* Asked for by name, it is the type that every perf with zstd can read. */
	return record->type < PF_RECORD_FIRST_USER ? PF_RECORD_COMPRESSED : 0;
}

/* Pipe format declares its compression in a record, which must say what we do. */
static void adapt_declaration(const struct pf_packer *packer, struct pf_block *block,
			      struct pf_record *record,
			      const struct pf_compression_feature *feature)
{
	if (record->type != PF_RECORD_FEATURE ||
	    record->size < FEATURE_DATA_AT + sizeof(*feature) ||
	    pf_load_u64(record->bytes + PF_RECORD_HEADER_SIZE) != PF_FEATURE_COMPRESSED)
		return;
	block->keeps_layout = false;
	if (packer->compression == PF_COMPRESSION_NONE) {
		record->size = 0;
		return;
	}
	memcpy(record->bytes + FEATURE_DATA_AT, feature, sizeof(*feature));
	block->declares_compression = true;
}

/* Where the records are put in a row: in their own buffer, unless some have grown. */
static uint8_t *place_for_row(struct pf_block *block)
{
	size_t len = 0;

	if (!block->annexes)
		return block->bytes;
	for (size_t i = 0; i < block->count; i++)
		len += block->records[i].size;
	return PF_RESERVE(block->lined, block->lined_capacity, len) ? block->lined : NULL;
}

static void line_up(const struct pf_packer *packer, struct pf_block *block, uint8_t *row,
		    const struct pf_compression_feature *feature)
{
	block->out = row;
	block->out_len = 0;
	block->keeps_layout = !block->annexes;
	block->declares_compression = false;
	block->packed_from = block->packed_to = 0;
	for (size_t i = 0; i < block->count; i++) {
		struct pf_record *record = &block->records[i];
		uint8_t *place = row + block->out_len;

		adapt_declaration(packer, block, record, feature);
		if (record->bytes != place)
			record->bytes = memmove(place, record->bytes, record->size);
		record->out_at = (uint32_t)block->out_len;
		block->out_len += record->size;
		if (outer_type(packer, record))
			block->packed_from += record->size;
		if (record->packed_in)
			block->keeps_layout = false;
	}
	if (block->out_len != block->len || block->packed_from)
		block->keeps_layout = false;
}

static uint8_t *append(struct pf_block *block, size_t size)
{
	if (!PF_RESERVE(block->packed, block->packed_capacity, block->out_len + size + 1))
		return NULL;
	block->out_len += size;
	return block->packed + block->out_len - size;
}

/* Makes a record of the first `size` bytes of the payload. */
static struct pf_error *emit(struct pf_packer *packer, struct pf_block *block, uint32_t type,
			     size_t size)
{
	bool is_long = type == PF_RECORD_COMPRESSED2;
	size_t header_size = is_long ? LONG_HEADER_SIZE : PF_RECORD_HEADER_SIZE;
	size_t total = header_size + (is_long ? PF_ALIGN_UP(size, sizeof(uint64_t)) : size);
	uint8_t *to = append(block, total);

	if (!to)
		return pf_error_no_memory();
	pf_record_put_header(to, type, 0, total);
	if (is_long)
		pf_store_u64(to + PF_RECORD_HEADER_SIZE, size);
	memcpy(to + header_size, packer->payload, size);
	memset(to + header_size + size, 0, total - header_size - size);
	block->packed_to += total;
	packer->payload_size -= size;
	packer->payload_expands_to = 0;
	memmove(packer->payload, packer->payload + size, packer->payload_size);
	return NULL;
}

static struct pf_error *compress_chunk(struct pf_packer *packer, struct pf_block *block,
				       uint32_t type, ZSTD_inBuffer chunk)
{
	size_t earlier = packer->payload_size;
	ZSTD_outBuffer output = { packer->payload, earlier + MAX_PAYLOAD, earlier };
	struct pf_error *err = NULL;

	packer->frame_left -= chunk.size;

	size_t result = ZSTD_compressStream2(packer->zstd, &output, &chunk,
					     packer->frame_left ? ZSTD_e_flush : ZSTD_e_end);

	if (result)
		return pf_error_new(PF_ERR_OS, "cannot compress: %s", ZSTD_getErrorName(result));
	packer->payload_size = output.pos;
	if (output.pos > MAX_PAYLOAD ||
	    packer->payload_expands_to + chunk.size > (size_t)PF_MAX_UNPACKED)
		err = emit(packer, block, type, earlier);
	packer->payload_expands_to += chunk.size;
	return err;
}

static struct pf_error *compress_run(struct pf_packer *packer, struct pf_block *block,
				     uint32_t type, const uint8_t *bytes, size_t size)
{
	struct pf_error *err = NULL;

	for (size_t at = 0; !err && at < size; at += CHUNK_SIZE)
		err = compress_chunk(
			packer, block, type,
			(ZSTD_inBuffer){ bytes + at, PF_MIN(CHUNK_SIZE, size - at), 0 });
	return err || !size ? err : emit(packer, block, type, packer->payload_size);
}

static struct pf_error *pack_runs(struct pf_packer *packer, struct pf_block *block)
{
	block->out_len = 0;
	for (size_t first = 0, next = 0; first < block->count; first = next) {
		struct pf_record *records = block->records;
		uint32_t type = outer_type(packer, &records[first]);
		size_t size = 0;

		while (next < block->count && outer_type(packer, &records[next]) == type)
			size += records[next++].size;
		if (type) {
			struct pf_error *err =
				compress_run(packer, block, type, records[first].bytes, size);

			if (err)
				return err;
			continue;
		}
		for (size_t i = first; i < next; i++) {
			records[i].out_at = (uint32_t)block->out_len;

			uint8_t *to = append(block, records[i].size);

			if (!to)
				return pf_error_no_memory();
			memcpy(to, records[i].bytes, records[i].size);
		}
	}
	block->out = block->packed;
	return NULL;
}

struct pf_error *pf_packer_pack(struct pf_packer *packer, struct pf_block *block,
				const struct pf_compression_feature *feature)
{
	uint8_t *row = place_for_row(block);

	if (!row)
		return pf_error_no_memory();
	line_up(packer, block, row, feature);
	if (!block->packed_from)
		return NULL;
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, (int)feature->level);
	/* Knowing the size, zstd keeps its tables small even at the highest level. */
	ZSTD_CCtx_setPledgedSrcSize(packer->zstd, block->packed_from);
	packer->frame_left = block->packed_from;
	packer->payload_size = packer->payload_expands_to = 0;
	return pack_runs(packer, block);
}
