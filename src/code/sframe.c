#include "code/sframe.h"

#include <stdlib.h>

#include "base/bytes.h"

#define MAGIC 0xdee2
#define ABI_AMD64 3

enum header {
	VERSION_AT = 2,
	FLAGS_AT = 3,
	ABI_AT = 4,
	EXTRA_SIZE_AT = 7,
	COUNT_AT = 8,
	FUNCTIONS_AT = 20,
	ROWS_AT = 24,
	HEADER_SIZE = 28,
};

#define FLAG_SORTED 1
#define FLAG_STARTS_FROM_FIELD 4

enum function {
	SIZE_AT = 4,
	FIRST_ROW_AT = 8,
	ROW_COUNT_AT = 12,
	INFO_AT = 16,
	VERSION_1_SIZE = 17,
	VERSION_2_SIZE = 20,
};

#define INFO_REPEATS 0x10

struct search {
	const struct pf_sframe *sframe;
	uint64_t vaddr;
};

struct pf_sframe pf_sframe_open(const uint8_t *bytes, size_t size, uint64_t vaddr)
{
	if (size < HEADER_SIZE || pf_load_u16(bytes) != MAGIC || bytes[ABI_AT] != ABI_AMD64 ||
	    (bytes[VERSION_AT] != 1 && bytes[VERSION_AT] != 2) || !(bytes[FLAGS_AT] & FLAG_SORTED))
		return (struct pf_sframe){ 0 };

	size_t body = HEADER_SIZE + (size_t)bytes[EXTRA_SIZE_AT];
	size_t functions = body + pf_load_u32(bytes + FUNCTIONS_AT);
	size_t rows = body + pf_load_u32(bytes + ROWS_AT);
	size_t each = bytes[VERSION_AT] == 1 ? VERSION_1_SIZE : VERSION_2_SIZE;
	size_t count = pf_load_u32(bytes + COUNT_AT);

	if (functions + count * each > size || rows > size)
		return (struct pf_sframe){ 0 };
	return (struct pf_sframe){ bytes, vaddr,	bytes + functions, each,
				   count, bytes + rows, bytes + size };
}

static uint64_t start_of(const struct pf_sframe *sframe, const uint8_t *function)
{
	return sframe->vaddr + (uint64_t)(int32_t)pf_load_u32(function) +
	       (sframe->bytes[FLAGS_AT] & FLAG_STARTS_FROM_FIELD
			? (uint64_t)(function - sframe->bytes)
			: 0);
}

uint64_t pf_sframe_function(const struct pf_sframe *sframe, size_t index, uint32_t *ret_size)
{
	const uint8_t *function = sframe->functions + index * sframe->function_size;

	*ret_size = function[INFO_AT] & INFO_REPEATS ? 0 : pf_load_u32(function + SIZE_AT);
	return start_of(sframe, function);
}

static int by_range(const void *key, const void *function)
{
	const struct search *search = key;
	uint64_t start = start_of(search->sframe, function);

	if (search->vaddr < start)
		return -1;
	return search->vaddr - start >= pf_load_u32((const uint8_t *)function + SIZE_AT);
}

static uint32_t load(const uint8_t *at, size_t size)
{
	uint32_t value = 0;

	memcpy(&value, at, size);
	return value;
}

static int32_t load_signed(const uint8_t *at, size_t size)
{
	size_t spare = 8 * (sizeof(int32_t) - size);

	return (int32_t)(load(at, size) << spare) >> spare;
}

/* A row is its start, a byte that describes its offsets, and those: the CFA's, then RBP's. */
bool pf_sframe_find(const struct pf_sframe *sframe, uint64_t vaddr, struct pf_plain_frame *ret)
{
	const struct search key = { sframe, vaddr };
	const uint8_t *function = sframe->count ? bsearch(&key, sframe->functions, sframe->count,
							  sframe->function_size, by_range)
						: NULL;

	if (!function || (function[INFO_AT] & 0x1f) > 2)
		return false;

	size_t start_size = (size_t)1 << (function[INFO_AT] & 3);
	size_t size = (size_t)(sframe->end - sframe->rows);
	size_t at = pf_load_u32(function + FIRST_ROW_AT);
	bool is_found = false;

	for (uint32_t left = pf_load_u32(function + ROW_COUNT_AT); left && at + start_size < size;
	     left--) {
		const uint8_t *info = sframe->rows + at + start_size;
		size_t count = *info >> 1 & 0xf;
		size_t each = (size_t)1 << (*info >> 5 & 3);

		at += start_size + 1 + count * each;
		if (at > size || each > sizeof(int32_t) ||
		    load(info - start_size, start_size) > vaddr - start_of(sframe, function))
			break;
		*ret = (struct pf_plain_frame){
			.is_root = count == 0,
			.cfa_reg = *info & 1 ? PF_RSP : PF_RBP,
			.cfa_offset = count > 0 ? load_signed(info + 1, each) : 0,
			.rbp_offset = count > 1 ? load_signed(info + 1 + each, each) : 0,
		};
		is_found = true;
	}
	return is_found;
}
