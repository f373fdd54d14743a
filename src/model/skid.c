#include "model/skid.h"

#define GOES_ON(mean) ((mean) / ((mean) + 1))
#define SQUARE(value) ((value) * (value))
#define POWER(mean, n)                                                                             \
	(((n)&1 ? GOES_ON(mean) : 1) * ((n)&2 ? SQUARE(GOES_ON(mean)) : 1) *                       \
	 ((n)&4 ? SQUARE(SQUARE(GOES_ON(mean))) : 1) *                                             \
	 ((n)&8 ? SQUARE(SQUARE(SQUARE(GOES_ON(mean)))) : 1))
#define FOUR_FROM(n)                                                                               \
	PF_EACH_LANE(POWER, n), PF_EACH_LANE(POWER, (n) + 1), PF_EACH_LANE(POWER, (n) + 2),        \
		PF_EACH_LANE(POWER, (n) + 3)

const pf_lanes pf_skid_table[PF_SKID_TABLE_SIZE] = { FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8),
						     FOUR_FROM(12) };

pf_lanes pf_skid_lasts_long(uint32_t count)
{
	pf_lanes factor = SQUARE(pf_skid_table[PF_SKID_TABLE_SIZE / 2]);
	pf_lanes result = pf_skid_table[count % PF_SKID_TABLE_SIZE];

	for (count /= PF_SKID_TABLE_SIZE; count;
	     count >>= 1, factor = pf_lanes_flush(SQUARE(factor)))
		if (count & 1)
			result = pf_lanes_flush(result * factor);
	return result;
}
