#include "perfdata/packer.h"

#include <zstd.h>

#include "perfdata/unpacker.h"
#include "support.h"

static const struct {
	uint32_t type;
	uint32_t record_size;
	bool random;
} cases[] = {
	{ PF_RECORD_COMPRESSED, 8, false },	{ PF_RECORD_COMPRESSED, 8456, false },
	{ PF_RECORD_COMPRESSED, 8456, true },	{ PF_RECORD_COMPRESSED, PF_RECORD_MAX, false },
	{ PF_RECORD_COMPRESSED2, 8456, false }, { PF_RECORD_COMPRESSED2, PF_RECORD_MAX, true },
};

static void fill(struct pf_block *block, uint32_t packed_in, size_t size, bool random)
{
	static uint8_t bytes[PF_RECORD_MAX];
	struct pf_record record = { .bytes = bytes,
				    .size = (uint32_t)size,
				    .packed_in = packed_in };
	unsigned seed = 1;

	expect_ok(pf_block_reset(block, 0));
	while (!pf_block_is_full(block)) {
		for (size_t i = 0; random && i < size; i++)
			bytes[i] = (uint8_t)(rand_r(&seed) >> 8);
		pf_record_put_header(bytes, PERF_RECORD_SAMPLE, (uint16_t)block->count, size);
		expect_ok(pf_block_add(block, &record));
	}
}

static struct pf_record record_at(const uint8_t *bytes)
{
	return (struct pf_record){ .bytes = (uint8_t *)bytes,
				   .size = pf_load_u16(bytes + PF_RECORD_SIZE_AT),
				   .type = pf_load_u32(bytes) };
}

/* perf makes one call for each record, into mmap_len bytes, and gives up if nothing comes out. */
START_TEST(perf_can_unpack_it)
{
	static uint8_t unpacked[PF_MAX_UNPACKED];
	const struct pf_compression_feature feature = { .level = 1 };
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct pf_block block = { 0 };
	struct pf_packer *packer;
	size_t done = 0;

	fill(&block, cases[_i].type, cases[_i].record_size, cases[_i].random);
	expect_ok(pf_packer_create(PF_COMPRESSION_KEEP, &packer));
	expect_ok(pf_packer_pack(packer, &block, &feature));
	for (size_t at = 0; at < block.out_len; at += record_at(block.out + at).size) {
		struct pf_record outer = record_at(block.out + at);
		ZSTD_inBuffer in = { outer.bytes + 8, outer.size - 8, 0 };
		ZSTD_outBuffer out = { unpacked, sizeof(unpacked), 0 };

		ck_assert_uint_eq(outer.type, cases[_i].type);
		if (outer.type == PF_RECORD_COMPRESSED2) {
			ck_assert_uint_eq(outer.size % 8, 0);
			in = (ZSTD_inBuffer){ outer.bytes + 16, pf_load_u64(outer.bytes + 8), 0 };
		}
		ck_assert(!ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in)));
		ck_assert(in.pos == in.size && out.pos > 0);
		ck_assert(!memcmp(unpacked, block.bytes + done, out.pos));
		done += out.pos;
	}
	ck_assert_uint_eq(done, block.len);
	ZSTD_freeDCtx(zstd);
	pf_packer_destroy(packer);
	pf_block_deinit(&block);
}
END_TEST

/* Feeds a zstd stream in records of `piece` bytes, and counts the records that come out. */
static struct pf_error *unpack(const uint8_t *stream, size_t size, size_t piece, size_t *ret)
{
	static uint8_t bytes[UINT16_MAX];
	struct pf_unpacker *unpacker;
	struct pf_error *err = NULL;

	expect_ok(pf_unpacker_create(&unpacker));
	*ret = 0;
	for (size_t at = 0; !err && at < size; at += piece) {
		size_t len = PF_MIN(piece, size - at);

		pf_record_put_header(bytes, PF_RECORD_COMPRESSED, 0, 8 + len);
		memcpy(bytes + 8, stream + at, len);

		struct pf_record record = record_at(bytes);

		expect_ok(pf_unpacker_feed(unpacker, &record));
		while (!(err = pf_unpacker_next(unpacker, &record)) && record.bytes)
			++*ret;
	}
	pf_unpacker_destroy(unpacker);
	return err;
}

static const size_t pieces[] = { 1, 7, 4096, 65000 };

START_TEST(records_may_straddle)
{
	static uint8_t stream[PF_MIB];
	struct pf_block block = { 0 };
	size_t count;

	fill(&block, 0, 8456, _i % 2);

	size_t size = ZSTD_compress(stream, sizeof(stream), block.bytes, block.len, 1);

	expect_ok(unpack(stream, size, pieces[_i], &count));
	ck_assert_uint_eq(count, block.count);
	pf_block_deinit(&block);
}
END_TEST

START_TEST(refuses_a_bomb)
{
	/* A frame header, and then blocks that each stand for 128 KiB of one byte. */
	static const uint8_t header[] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 0x38 };
	static const uint8_t run[] = { 0x02, 0x00, 0x10, 0x09 };
	static uint8_t stream[sizeof(header) + 1000 * sizeof(run)];
	size_t count;

	memcpy(stream, header, sizeof(header));
	for (size_t at = sizeof(header); at < sizeof(stream); at += sizeof(run))
		memcpy(stream + at, run, sizeof(run));
	expect_error(unpack(stream, sizeof(stream), sizeof(stream), &count), PF_ERR_LIMIT);
	ck_assert_uint_gt(count, 0);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("zstd");

	ADD_TABLE_TEST(tests, perf_can_unpack_it, cases);
	ADD_TABLE_TEST(tests, records_may_straddle, pieces);
	tcase_add_test(tests, refuses_a_bomb);
	return run_tests("packer", tests);
}
