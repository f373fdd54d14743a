/* The verdicts on a sample that stays as it is. */
#ifndef PF_REPAIR_UNCHANGED_H
#define PF_REPAIR_UNCHANGED_H

#include "repair/judgement.h"
#include "search/sample.h"
#include "unwind/unwind.h"

/* By how its unwinding ends. Needs ret->confidence. */
void pf_judge_sound(const struct pf_backtrace *unwound, struct pf_judgement *ret);

/* Whether its stack starts in another function than the sampled one, as far as can be told. */
bool pf_starts_elsewhere(const struct pf_late_sample *sample);

/* Its chain is not right, for want of a frame pointer in this region's code. Sets no reason. */
void pf_judge_without_frame_pointers(const struct pf_region *region, struct pf_judgement *ret);

/* Unchecked, for want of the code in this region. */
void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret);

/*
 * For a broken sample that would stay as recorded. perf 7 with libdw takes a false return address
 * in an object's data for that object's place, and unwinds it no more. Such a one is cut off.
 */
void pf_cut_stray_into_data(const struct pf_space *space, const struct pf_backtrace *unwound,
			    struct pf_judgement *ret);

#endif
