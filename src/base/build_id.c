#include "base/build_id.h"

#include <string.h>

#include "base/array.h"

struct pf_build_id pf_build_id_from(const void *bytes, size_t len)
{
	struct pf_build_id id = { .len = (uint8_t)PF_MIN(len, PF_BUILD_ID_MAX) };

	if (id.len)
		memcpy(id.bytes, bytes, id.len);
	return id;
}

bool pf_build_id_equal(const struct pf_build_id *a, const struct pf_build_id *b)
{
	return memcmp(a->bytes, b->bytes, PF_BUILD_ID_MAX) == 0;
}

void pf_build_id_hex(const struct pf_build_id *id, char ret[PF_BUILD_ID_HEX_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < id->len; i++) {
		*ret++ = digits[id->bytes[i] >> 4];
		*ret++ = digits[id->bytes[i] & 0xf];
	}
	*ret = '\0';
}
