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
#define TYPE_MASK 0x1f
#define TYPE_FLEXIBLE 1

/* A flexible row's control word. Without a register, its base is the CFA. */
#define CONTROL_HAS_REGISTER 1
#define CONTROL_LOADS 2
#define CONTROL_REGISTER_SHIFT 3
#define MAX_OFFSET (INT32_MAX / 2)

struct function {
	uint64_t start;
	uint32_t size;
	size_t first_row;
	uint32_t row_count; /* 0 if they are of an unknown kind */
	uint8_t info;
	bool is_flexible;
};

/* Those of one row that are still to be read. */
struct words {
	const uint8_t *at;
	size_t size;
	size_t count;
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
		unsigned type = attributes[TYPE_AT] & TYPE_MASK;

		function.row_count = type > TYPE_FLEXIBLE ? 0 : pf_load_u16(attributes);
		function.is_flexible = type == TYPE_FLEXIBLE;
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

/* 0 past the last. */
static uint32_t take(struct words *words)
{
	if (!words->count)
		return 0;
	words->count--;
	words->at += words->size;
	return load(words->at - words->size, words->size);
}

static int32_t take_signed(struct words *words)
{
	size_t spare = 8 * (sizeof(int32_t) - words->size);

	return (int32_t)(take(words) << spare) >> spare;
}

/* A control word and an offset; or a lone 0, which leaves the locator as usual. */
static bool take_locator(struct words *words, struct pf_locator *locator)
{
	uint32_t control = take(words);
	uint32_t reg = control >> CONTROL_REGISTER_SHIFT;

	if (!control)
		return true;
	*locator = (struct pf_locator){ control & CONTROL_HAS_REGISTER ? (enum pf_reg)reg
								       : PF_BASE_CFA,
					take_signed(words), control & CONTROL_LOADS };
	return control & CONTROL_HAS_REGISTER ? reg < PF_RIP : locator->is_loaded;
}

static bool is_near(struct pf_locator locator)
{
	return locator.offset > -MAX_OFFSET && locator.offset < MAX_OFFSET;
}

/* The words are the offsets of the CFA and RBP; or the locators of the CFA, RIP and RBP. */
static bool read_row(const struct function *function, uint8_t info, struct words words,
		     struct pf_plain_frame *ret)
{
	bool is_sound = true;

	if (!words.count) {
		*ret = (struct pf_plain_frame){ .is_root = true };
	} else if (function->is_flexible) {
		*ret = pf_usual_frame(PF_BASE_CFA, 0, 0);
		is_sound = take_locator(&words, &ret->cfa) && ret->cfa.base != PF_BASE_CFA &&
			   take_locator(&words, &ret->rip) && take_locator(&words, &ret->rbp);
	} else {
		int32_t cfa_offset = take_signed(&words);

		*ret = pf_usual_frame(info & 1 ? PF_RSP : PF_RBP, cfa_offset, take_signed(&words));
		is_sound = cfa_offset > 0;
	}
	return is_sound && is_near(ret->cfa) && is_near(ret->rip) && is_near(ret->rbp);
}

/* A row is its start, a byte that describes its words, and those. */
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
		is_found = read_row(&function, *info, (struct words){ info + 1, each, count }, ret);
	}
	return is_found;
}
