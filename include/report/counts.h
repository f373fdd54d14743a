/* Counts of samples. All are integers, so that their sums do not depend on the order of adding. */
#ifndef PF_REPORT_COUNTS_H
#define PF_REPORT_COUNTS_H

#include <stdint.h>

#include "report/sample.h"

struct pf_sample_counts {
	uint64_t samples;
	uint64_t period; /* see pf_sample_period() */
	uint64_t with_dump;
	uint64_t with_user_chain;   /* and no dump */
	uint64_t precise;	    /* or with a chain of frame pointers: all that are judged */
	uint64_t chains;	    /* of those */
	uint64_t with_data_address; /* of the precise */
	uint64_t right_millionths[PF_SIDE_COUNT]; /* the sums of their chances */
	uint64_t stop_early;
	uint64_t start_elsewhere;
	uint64_t without_frame_pointers;
	uint64_t with_garbage; /* that was cut */
	uint64_t without_ip;   /* of those with no mapping */
	uint64_t reasons[PF_REASON_COUNT];
	uint64_t inferred;	      /* of the repaired */
	uint64_t inferred_millionths; /* the sum of their confidences */
	uint64_t cut, guessed;	      /* of the broken */
	uint64_t guessed_earlier;     /* of those too */
	uint64_t guessed_millionths;  /* the sum of the chances of both kinds of guess */
	uint64_t resolved;
	uint64_t kept_dump;
	uint64_t lost_dump;
	uint64_t completed_earlier;
	uint64_t completed;	       /* got any frame past their dump */
	uint64_t with_inferred_frames; /* of those */
};

void pf_sample_counts_add_sample(struct pf_sample_counts *counts,
				 const struct pf_sample_result *sample);
void pf_sample_counts_merge(struct pf_sample_counts *counts, const struct pf_sample_counts *other);

uint64_t pf_sample_counts_verdict(const struct pf_sample_counts *counts, enum pf_verdict verdict);

/* The percentage of precise samples whose stack is expected to be right. */
double pf_sample_counts_expected_right(const struct pf_sample_counts *counts, enum pf_side side);

/* The samples that were left for want of --realign. */
uint64_t pf_sample_counts_to_realign(const struct pf_sample_counts *counts);

/* The broken samples that hold a guess, this run's or an earlier one's. */
static inline uint64_t pf_sample_counts_guesses(const struct pf_sample_counts *counts)
{
	return counts->guessed + counts->guessed_earlier;
}

/* The percentage of them that is expected to be right. */
double pf_sample_counts_guesses_right(const struct pf_sample_counts *counts);

/* Of the inferred repairs. */
double pf_sample_counts_mean_confidence(const struct pf_sample_counts *counts);

#endif
