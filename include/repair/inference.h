/*
 * Weighs the stacks that the sampled instruction may have had.
 *
 * Each is the leaf, then the calls that returned during the skid (a bridge, or none), then an
 * anchor and all above it. Its weight is its prior, times the chance that those frames returned,
 * times the chance that the skid went on to leave the stack that was captured. Stacks with the same
 * functions are summed into one class.
 */
#ifndef PF_REPAIR_INFERENCE_H
#define PF_REPAIR_INFERENCE_H

#include "repair/anchors.h"
#include "repair/climb.h"
#include "repair/leaf.h"
#include "repair/paths.h"
#include "repair/stack.h"

#define PF_MAX_TRIALS 128

/* What is known beyond the dump. */
struct pf_clues {
	pf_lanes mixture; /* of skid lengths */
	bool leaf_returned;
	uint64_t leaf_cfa;	 /* or 0 */
	uint64_t return_address; /* the leaf's, or 0 */
	/* RSP is the leaf's own, so it says nothing of where the skid ended. Needs leaf_cfa. */
	bool is_end_unseen;
	/* Where in its frame the skid ended: by the registers, or else the very instruction. */
	struct pf_trace_odds *traces;
	const struct pf_leaf *end;
	uint64_t end_cfa;
};

/* A stack that the search has weighed. */
struct pf_trial {
	pf_lanes unfitted; /* its weight but for the fit of the capture */
	float weight;
	int anchor;
	uint64_t slot; /* the anchor's, also when that is past the dump */
	struct pf_bridge bridge;
};

struct pf_class {
	uint64_t chain;
	float weight;
	double probability;
	const struct pf_trial *likeliest;
};

/* See repair/capture_fit.h. */
struct pf_anchor_fit {
	float scale; /* its best_support, next to the best of all */
	float is_innermost;
	float share;	   /* its best_support, next to its parent's */
	float typical;	   /* for a function that nothing is known about */
	float most_inside; /* for any function, with the skid ending in this frame */
	bool has_onward;
	pf_lanes onward; /* from its own call on */
};

struct pf_inference {
	const struct pf_model *model;
	const struct pf_observation *observation;
	const struct pf_leaf *leaf;
	const struct pf_clues *clues;
	const struct pf_recorded *recorded;
	const struct pf_climb *climb;
	float typical; /* the weight of the dump under a stack about which nothing is known */
	pf_lanes total;
	struct pf_outlook leaf_outlook;
	struct pf_anchor_fit fits[PF_MAX_ANCHORS + 1];
	struct pf_trial trials[PF_MAX_TRIALS];
	size_t trial_count;
	struct pf_class classes[PF_MAX_TRIALS]; /* the likeliest first */
	size_t class_count;
	struct pf_anchors anchors;
};

/* The first five fields of *inference are the question. */
void pf_infer(struct pf_inference *inference);

/* Weighs the stacks that were found once more, after the clues have been given traces. */
void pf_infer_again(struct pf_inference *inference);

/* The size of the caller's frame at a call; one that has room for its saved registers if it varies.
 */
uint64_t pf_lost_frame_size(const struct pf_call *call);

#endif
