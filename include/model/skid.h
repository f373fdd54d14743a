/*
 * The skid's length is a mixture of geometric distributions: in each lane, one instruction is
 * followed by another with a fixed chance. Path weights then multiply, and are kept for every lane,
 * so that a recording's own mixture can be fitted without working out any path again.
 */
#ifndef PF_MODEL_SKID_H
#define PF_MODEL_SKID_H

#include <stdint.h>

#define PF_LANES 4

typedef float pf_lanes __attribute__((vector_size(PF_LANES * sizeof(float))));

/* Calls f with each lane's mean length. */
#define PF_EACH_LANE(f, argument)                                                                  \
	{                                                                                          \
		f(3.0F, argument), f(20.0F, argument), f(70.0F, argument), f(230.0F, argument)     \
	}
#define PF_FIRST(first, second) (first)
#define PF_LANE_MEANS ((pf_lanes)PF_EACH_LANE(PF_FIRST, 0))

static inline pf_lanes pf_lanes_of(float value)
{
	return (pf_lanes){ value, value, value, value };
}

static inline float pf_lanes_sum(pf_lanes lanes)
{
	return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

/* The one lane by which paths are compared and dropped: that of a usual long skid. */
static inline float pf_lanes_gauge(pf_lanes lanes)
{
	return lanes[2];
}

/* Smaller weights would only become denormal, which is slow. */
static inline pf_lanes pf_lanes_flush(pf_lanes lanes)
{
	typedef int32_t mask __attribute__((vector_size(sizeof(pf_lanes))));

	return (pf_lanes)((mask)lanes & (lanes > 1e-18F));
}

/* The upper half of each float, for weights that are stored by the million. */
typedef uint16_t pf_short_lanes __attribute__((vector_size(PF_LANES * sizeof(uint16_t))));
typedef uint32_t pf_lane_bits __attribute__((vector_size(sizeof(pf_lanes))));

#define PF_SHORT_LANES_OF_ONE                                                                      \
	{                                                                                          \
		0x3f80, 0x3f80, 0x3f80, 0x3f80                                                     \
	}

static inline pf_short_lanes pf_lanes_shorten(pf_lanes lanes)
{
	return __builtin_convertvector(((pf_lane_bits)pf_lanes_flush(lanes) + 0x8000) >> 16,
				       pf_short_lanes);
}

static inline pf_lanes pf_lanes_widen(pf_short_lanes lanes)
{
	return (pf_lanes)(__builtin_convertvector(lanes, pf_lane_bits) << 16);
}

#define PF_SKID_TABLE_SIZE 16

extern const pf_lanes pf_skid_table[PF_SKID_TABLE_SIZE];

pf_lanes pf_skid_lasts_long(uint32_t count);

/* That a long skid lasts for `count` more instructions. */
static inline pf_lanes pf_skid_lasts(uint32_t count)
{
	return count < PF_SKID_TABLE_SIZE ? pf_skid_table[count] : pf_skid_lasts_long(count);
}

#endif
