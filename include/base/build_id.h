/* A GNU build-id, cut to the 20 bytes that perf keeps. A length of 0 means that none is known. */
#ifndef PF_BASE_BUILD_ID_H
#define PF_BASE_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PF_BUILD_ID_MAX 20
#define PF_BUILD_ID_HEX_SIZE (2 * PF_BUILD_ID_MAX + 1)

struct pf_build_id {
	uint8_t len;
	uint8_t bytes[PF_BUILD_ID_MAX]; /* zero past len */
};

struct pf_build_id pf_build_id_from(const void *bytes, size_t len);

/* Older perf pads short ids with zeros, so trailing zeros do not count. */
bool pf_build_id_equal(const struct pf_build_id *a, const struct pf_build_id *b);

void pf_build_id_hex(const struct pf_build_id *id, char ret[PF_BUILD_ID_HEX_SIZE]);

#endif
