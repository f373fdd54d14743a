/* What the training's last round keeps of its samples, to settle the tilts and the prices by. */
#ifndef PF_REPAIR_REVIEW_H
#define PF_REPAIR_REVIEW_H

#include "base/error.h"
#include "repair/choices.h"

/* Sums are in these parts of a sample, so that the order of samples does not matter. */
#define PF_ACCOUNT_UNIT 4096.0F

/* Of the samples that have one function, or one call between two, in some of their choices. */
struct pf_account {
	struct pf_key key;
	/* Set by pf_review_sum_up(). */
	int64_t expected;
	int64_t variance; /* of the true total */
	float in_sample;
	/* See repair/opinion.h. */
	float tilt;
	/* See repair/balance.h. */
	int64_t chosen;
	float price;
	float step; /* the last one, with its sign */
};

struct pf_kept_choice {
	struct pf_odds odds;
	size_t account_count;
	struct pf_account **accounts;
};

struct pf_kept_choices {
	struct pf_kept_choices *next;
	float min_confidence;
	size_t count;
	struct pf_kept_choice items[];
};

struct pf_review {
	struct pf_memo accounts;
	struct pf_memo presences; /* see repair/opinion.h */
	struct pf_memo tilts;	  /* see search/tilt.h */
	struct pf_memo room;	  /* for the samples */
	_Atomic(struct pf_kept_choices *) samples;
	atomic_size_t sample_count; /* with those that have nothing to choose from */
	float harm_price;	    /* see repair/balance.h */
};

void pf_review_init(struct pf_review *review);
void pf_review_deinit(struct pf_review *review);
void pf_review_clear(struct pf_review *review);

static inline struct pf_key pf_account_key(uint32_t event, struct pf_priced priced)
{
	return PF_KEY(priced.caller, pf_hash_mix((uintptr_t)priced.callee, (uint64_t)event << 48));
}

/* From any thread. */
struct pf_error *pf_review_add(struct pf_review *review, uint32_t event,
			       const struct pf_choices *choices);

/* Adds a sample's choices, with the tilts as they stand, to its accounts. Those odds go to `ret`.
 */
void pf_review_sum_up(const struct pf_kept_choices *choices, struct pf_odds ret[PF_MAX_CHOICES]);

#endif
