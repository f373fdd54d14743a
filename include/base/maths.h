/* libm reports a range error in errno, where it would hide a shortage; see base/fault.h. */
#ifndef PF_BASE_MATHS_H
#define PF_BASE_MATHS_H

#include <math.h>

#define PF_LARGEST_EXPONENT 87.0F

static inline float pf_log(float value)
{
	if (value == 1)
		return 0;
	return value > 0 ? logf(value) : -INFINITY;
}

static inline float pf_exp(float exponent)
{
	if (exponent < -PF_LARGEST_EXPONENT)
		return 0;
	return exponent > PF_LARGEST_EXPONENT ? INFINITY : expf(exponent);
}

#endif
