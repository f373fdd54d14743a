#include "report/location.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/text.h"

#define NS_PER_SECOND UINT64_C(1000000000)

const char *pf_location_text(struct pf_symbols *symbols, const struct pf_region *region,
			     uint64_t address, bool is_return, char ret[PF_LOCATION_SIZE])
{
	struct pf_symbol symbol;

	if (!region)
		return "[not in code]";
	if (!region->binary)
		return "[JIT code]";
	const char *file = pf_base_name(pf_binary_info(region->binary)->path);
	uint64_t vaddr = address - region->bias;
	if (!region->object)
		snprintf(ret, PF_LOCATION_SIZE, "? (%.100s, not available)", file);
	else if (pf_symbols_find(symbols, region->object, vaddr - is_return, &symbol))
		snprintf(ret, PF_LOCATION_SIZE, "%.360s+0x%" PRIx64 " (%.100s)", symbol.name,
			 vaddr - symbol.start, file);
	else
		snprintf(ret, PF_LOCATION_SIZE, "0x%" PRIx64 " (%.100s)", vaddr, file);
	return ret;
}

const char *pf_selector_text(const struct pf_sample_id *id, char ret[PF_SELECTOR_SIZE])
{
	if (id->time)
		snprintf(ret, PF_SELECTOR_SIZE, "%" PRIu32 "@%" PRIu64 ".%09" PRIu64, id->tid,
			 id->time / NS_PER_SECOND, id->time % NS_PER_SECOND);
	else
		snprintf(ret, PF_SELECTOR_SIZE, "0x%" PRIx64, id->offset);
	return ret;
}

static bool take_number(const char **text, int base, uint64_t *ret)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*ret = strtoull(*text, &end, base);
	*text = end;
	return errno == 0;
}

static bool take(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

static bool parse_time(const char *text, struct pf_selector *ret)
{
	uint64_t span = 1;

	if (!take_number(&text, 10, &ret->first_time))
		return false;
	if (take(&text, '.')) {
		if (ret->first_time >= UINT64_MAX / NS_PER_SECOND)
			return false;
		ret->first_time *= NS_PER_SECOND;
		for (span = NS_PER_SECOND; span > 1 && isdigit((unsigned char)*text); text++) {
			span /= 10;
			ret->first_time += (uint64_t)(*text - '0') * span;
		}
	}
	ret->last_time = ret->first_time + span - 1;
	take(&text, ':'); /* as perf script prints it */
	return !*text;
}

bool pf_selector_parse(const char *text, struct pf_selector *ret)
{
	uint64_t tid;

	*ret = (struct pf_selector){ .by_offset = !strchr(text, '@') };
	if (ret->by_offset)
		return take_number(&text, strncmp(text, "0x", 2) == 0 ? 16 : 10, &ret->offset) &&
		       !*text;
	if (!take_number(&text, 10, &tid) || (take(&text, '/') && !take_number(&text, 10, &tid)))
		return false;
	ret->tid = (uint32_t)tid;
	return tid <= UINT32_MAX && take(&text, '@') && parse_time(text, ret);
}

int pf_sample_id_compare(const struct pf_sample_id *a, const struct pf_sample_id *b)
{
	if (a->offset != b->offset)
		return PF_COMPARE(a->offset, b->offset);
	return a->time != b->time ? PF_COMPARE(a->time, b->time) : PF_COMPARE(a->tid, b->tid);
}
