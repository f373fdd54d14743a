/* Unaligned little-endian access. The caller has checked the bounds; the host is little-endian. */
#ifndef PF_BASE_BYTES_H
#define PF_BASE_BYTES_H

#include <stdint.h>
#include <string.h>

#define PF_ALIGN_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))

static inline uint16_t pf_load_u16(const void *from)
{
	uint16_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline void pf_store_u16(void *to, uint16_t value)
{
	memcpy(to, &value, sizeof(value));
}

static inline uint32_t pf_load_u32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline void pf_store_u32(void *to, uint32_t value)
{
	memcpy(to, &value, sizeof(value));
}

static inline uint64_t pf_load_u64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline void pf_store_u64(void *to, uint64_t value)
{
	memcpy(to, &value, sizeof(value));
}

#endif
