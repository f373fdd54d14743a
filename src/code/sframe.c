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

/* Before version 3. */
enum old_function {
	OLD_SIZE_AT = 4,
	OLD_ROW_COUNT_AT = 12,
	OLD_INFO_AT = 16,
};

/* Version 3 widens the start, and moves all else in front of the function's rows. */
enum attributes {
	SIZE_AT = 8,
	INFO_AT = 2,
	TYPE_AT = 3,
	ATTRIBUTES_SIZE = 5,
};

#define LAST_VERSION 3
#define INFO_REPEATS 0x10

struct function {
	uint64_t start;
	uint32_t size;
	size_t first_row;
	uint32_t row_count; /* 0 unless they are of the plain kind */
	uint8_t info;
};

struct search {
	const struct pf_sframe *sframe;
	uint64_t vaddr;
};

struct pf_sframe pf_sframe_open(const uint8_t *bytes, size_t size, uint64_t vaddr)
{
	static const size_t function_sizes[LAST_VERSION + 1] = { 0, 17, 20, 16 };

	if (size < HEADER_SIZE || pf_load_u16(bytes) != MAGIC || bytes[ABI_AT] != ABI_AMD64 ||
	    !bytes[VERSION_AT] || bytes[VERSION_AT] > LAST_VERSION ||
	    !(bytes[FLAGS_AT] & FLAG_SORTED))
		return (struct pf_sframe){ 0 };

	size_t body = HEADER_SIZE + (size_t)bytes[EXTRA_SIZE_AT];
	size_t functions = body + pf_load_u32(bytes + FUNCTIONS_AT);
	size_t rows = body + pf_load_u32(bytes + ROWS_AT);
	size_t each = function_sizes[bytes[VERSION_AT]];
	size_t count = pf_load_u32(bytes + COUNT_AT);

	if (functions + count * each > size || rows > size)
		return (struct pf_sframe){ 0 };
	return (struct pf_sframe){ bytes, vaddr,	bytes + functions, each,
				   count, bytes + rows, bytes + size };
}

static struct function read_function(const struct pf_sframe *sframe, const uint8_t *entry)
{
	bool is_old = sframe->bytes[VERSION_AT] < 3;
	const uint8_t *size = entry + (is_old ? OLD_SIZE_AT : SIZE_AT);
	struct function function = {
		.start = sframe->vaddr +
			 (is_old ? (uint64_t)(int32_t)pf_load_u32(entry) : pf_load_u64(entry)),
		.size = pf_load_u32(size),
		.first_row = pf_load_u32(size + sizeof(uint32_t)),
	};

	if (sframe->bytes[FLAGS_AT] & FLAG_STARTS_FROM_FIELD)
		function.start += (uint64_t)(entry - sframe->bytes);
	if (is_old) {
		function.row_count = pf_load_u32(entry + OLD_ROW_COUNT_AT);
		function.info = entry[OLD_INFO_AT];
	} else if (function.first_row + ATTRIBUTES_SIZE <= (size_t)(sframe->end - sframe->rows)) {
		const uint8_t *attributes = sframe->rows + function.first_row;

		function.row_count = attributes[TYPE_AT] ? 0 : pf_load_u16(attributes);
		function.info = attributes[INFO_AT];
		function.first_row += ATTRIBUTES_SIZE;
	}
	return function;
}

uint64_t pf_sframe_function(const struct pf_sframe *sframe, size_t index, uint32_t *ret_size)
{
	struct function function =
		read_function(sframe, sframe->functions + index * sframe->function_size);

	*ret_size = function.info & INFO_REPEATS || !function.row_count ? 0 : function.size;
	return function.start;
}

static int by_range(const void *key, const void *entry)
{
	const struct search *search = key;
	struct function function = read_function(search->sframe, entry);

	return search->vaddr < function.start ? -1
					      : search->vaddr - function.start >= function.size;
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
	const uint8_t *entry = sframe->count ? bsearch(&key, sframe->functions, sframe->count,
						       sframe->function_size, by_range)
					     : NULL;
	struct function function = entry ? read_function(sframe, entry) : (struct function){ 0 };

	if ((function.info & 0x1f) > 2)
		return false;

	size_t start_size = (size_t)1 << (function.info & 3);
	size_t size = (size_t)(sframe->end - sframe->rows);
	size_t at = function.first_row;
	bool is_found = false;

	for (uint32_t left = function.row_count; left && at + start_size < size; left--) {
		const uint8_t *info = sframe->rows + at + start_size;
		size_t count = *info >> 1 & 0xf;
		size_t each = (size_t)1 << (*info >> 5 & 3);

		at += start_size + 1 + count * each;
		if (at > size || each > sizeof(int32_t) ||
		    load(info - start_size, start_size) > vaddr - function.start)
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
