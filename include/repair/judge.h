/* Chooses, for each sample, between leaving it, deducing its stack and inferring it. */
#ifndef PF_REPAIR_JUDGE_H
#define PF_REPAIR_JUDGE_H

#include "repair/worker.h"

/* Between pf_worker_begin() and pf_worker_end(). */
void pf_judge(struct pf_worker *worker, const struct pf_observation *observation,
	      struct pf_judgement *ret);

/* Whether the sample has what any judgement needs; else why not. */
bool pf_has_stack(const struct pf_observation *observation, enum pf_reason *ret);

/* The parts of pf_judge(). They need the worker's leaf, clues and recorded backtrace. */
void pf_judge_one_step(struct pf_worker *worker, const struct pf_observation *observation,
		       struct pf_judgement *ret);
/* Without EXACT_IP, PEBS reports the next instruction, so only the CFI can be at fault. */
void pf_judge_no_step(struct pf_worker *worker, const struct pf_observation *observation,
		      struct pf_judgement *ret);
void pf_judge_long_skid(struct pf_worker *worker, const struct pf_observation *observation,
			struct pf_judgement *ret);
void pf_judge_realigned(struct pf_worker *worker, const struct pf_observation *observation,
			struct pf_judgement *ret);
void pf_judge_by_inference(struct pf_worker *worker, const struct pf_observation *observation,
			   enum pf_skid_kind kind, struct pf_judgement *ret);

/* The dump is of another stack than the sample's. */
void pf_judge_switched(struct pf_worker *worker, const struct pf_observation *observation,
		       struct pf_judgement *ret);

/* Where the sampled ret went, if the branch stack has it; else 0. */
uint64_t pf_branch_target(const struct pf_observation *observation);

#endif
