/* Reads .sframe, in versions 1 to 3. binutils' own reader has no stable interface. */
#ifndef PF_CODE_SFRAME_H
#define PF_CODE_SFRAME_H

#include <stddef.h>

#include "code/plain_frame.h"

struct pf_sframe {
	const uint8_t *bytes;
	uint64_t vaddr;
	const uint8_t *functions; /* sorted by address */
	size_t function_size;
	size_t count;
	const uint8_t *rows;
	const uint8_t *end;
};

/* It has no functions if the bytes are not understood. */
struct pf_sframe pf_sframe_open(const uint8_t *bytes, size_t size, uint64_t vaddr);

/* Returns its start. The size is 0 for a table of PLT stubs, and for rows of an unknown kind. */
uint64_t pf_sframe_function(const struct pf_sframe *sframe, size_t index, uint32_t *ret_size);

bool pf_sframe_find(const struct pf_sframe *sframe, uint64_t vaddr, struct pf_plain_frame *ret);

#endif
