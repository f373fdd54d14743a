#include "truth.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "model/calls.h"
#include "model/sites.h"

enum field {
	FIELD_TIME = 3,
	FIELD_STACK = 7,
	FIELD_SLOTS = 9,
};

/* All but the first, which is the leaf's. */
static size_t read_list(char *text, uint64_t ret[TRUE_CALLERS])
{
	size_t count = 0;

	for (text = strchr(text, ','); text && *text == ',' && count < TRUE_CALLERS;)
		ret[count++] = strtoull(text + 1, &text, 16);
	return count;
}

struct pf_error *truths_read(const char *path, struct truths *ret)
{
	FILE *file = fopen(path, "re");
	struct pf_error *err = NULL;
	size_t capacity = 0;
	char *line = NULL;
	size_t room = 0;

	*ret = (struct truths){ 0 };
	if (!file)
		return pf_error_os(errno, path, "cannot open");
	while (!err && getline(&line, &room, file) > 0) {
		char *fields[FIELD_SLOTS + 1];
		char *rest = line;

		for (size_t i = 0; i < PF_ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&rest, " ");
		if (strcmp(fields[0], "sample") != 0)
			continue;
		if (!fields[FIELD_SLOTS]) {
			err = pf_error_in(pf_error_new(PF_ERR_FORMAT,
						       "a sample has no slots: record it again"),
					  path);
		} else if (!PF_RESERVE(ret->items, capacity, ret->count + 1)) {
			err = pf_error_no_memory();
		} else {
			struct truth *truth = &ret->items[ret->count++];

			truth->time = strtoull(fields[FIELD_TIME], NULL, 10);
			truth->count = read_list(fields[FIELD_STACK], truth->in_calls);
			read_list(fields[FIELD_SLOTS], truth->slots);
		}
	}
	free(line);
	fclose(file);
	return err;
}

static int by_time(const void *time, const void *truth)
{
	return PF_COMPARE(*(const uint64_t *)time, ((const struct truth *)truth)->time);
}

const struct truth *truths_find(const struct truths *truths, uint64_t time)
{
	return truths->count ? bsearch(&time, truths->items, truths->count, sizeof(*truths->items),
				       by_time)
			     : NULL;
}

static const struct pf_call *true_call(const struct truth *truth, const struct pf_query *query,
				       size_t index)
{
	struct pf_return found;

	return pf_return_from_word(query->observation->space, truth->in_calls[index] + 1, &found)
		       ? found.call
		       : NULL;
}

static bool is_true_call(const struct truth *truth, const struct pf_query *query, size_t index,
			 const struct pf_call *call)
{
	const struct pf_call *real = true_call(truth, query, index);

	return call && real ? call->function == real->function : call == real;
}

/* A chain has no slots, so a depth of recursion shows only in the callers above. */
static bool is_true_entry(const struct truth *truth, const struct pf_query *query, size_t index,
			  int anchor_index)
{
	const struct pf_anchor *items = query->anchors.items;

	if (items[anchor_index].to.kind == PF_RETURN_UNREAD)
		return false;
	for (; anchor_index != PF_NO_ANCHOR && index < truth->count;
	     anchor_index = items[anchor_index].parent)
		if (!is_true_call(truth, query, index++, items[anchor_index].to.call))
			return false;
	return true;
}

static bool is_true_anchor(const struct truth *truth, const struct pf_query *query, size_t index,
			   int anchor_index)
{
	const struct pf_anchor *anchor = &query->anchors.items[anchor_index];

	if (pf_query_is_of_chain(query))
		return is_true_entry(truth, query, index, anchor_index);
	if (anchor->to.kind == PF_RETURN_UNREAD)
		return truth->slots[index] + PF_WORD > anchor->slot;
	return anchor->slot == truth->slots[index] &&
	       is_true_call(truth, query, index, anchor->to.call);
}

bool is_true(const struct truth *truth, const struct pf_query *query,
	     const struct pf_hypothesis *stack)
{
	const struct pf_call *calls[PF_MAX_LOST];
	size_t lost = pf_hypothesis_lost(stack, calls);

	if (lost >= truth->count || !is_true_anchor(truth, query, lost, stack->anchor))
		return false;
	for (size_t i = 0; i < lost; i++)
		if (!is_true_call(truth, query, i, calls[i]))
			return false;
	return true;
}

/* Whichever anchor the skid stopped under. */
static void score_best(const struct pf_model *model, const struct pf_query *query,
		       struct pf_hypothesis stack, float *best, struct pf_score *ret)
{
	const struct pf_anchor *items = query->anchors.items;

	for (stack.innermost = pf_kind_is_skid(query->kind) ? 0 : stack.anchor;
	     stack.innermost <= stack.anchor; stack.innermost++) {
		struct pf_score score;
		int above = stack.innermost;

		while (above != PF_NO_ANCHOR && above < stack.anchor)
			above = items[above].parent;
		if (above != stack.anchor || !items[stack.innermost].may_be_innermost)
			continue;

		float sum = pf_score(model, query, &stack, &score);

		if (sum > *best) {
			*best = sum;
			*ret = score;
		}
	}
}

float score_truth(const struct truth *truth, const struct pf_model *model,
		  const struct pf_query *query, struct pf_score *ret)
{
	struct pf_lost frames[PF_MAX_LOST + 2] = { pf_lost_leaf(query->leaf->function) };
	struct pf_hypothesis stack = { 0 };
	float best = -INFINITY;

	for (size_t lost = 0; lost < PF_MIN(truth->count, PF_MAX_LOST + 1); lost++) {
		for (stack.anchor = 0; stack.anchor < query->anchors.count; stack.anchor++)
			if (is_true_anchor(truth, query, lost, stack.anchor))
				score_best(model, query, stack, &best, ret);
		stack.returned = &frames[lost];
		stack.call = true_call(truth, query, lost);
		if (!stack.call)
			break;

		struct pf_call_sites site = { .count = 1, .items[0].call = stack.call };

		site.items[0].prior = pf_prior_of_lost_call(model, query->kind, stack.call,
							    frames[lost].function);
		frames[lost + 1] = pf_lost_above(model, &frames[lost], &site, 0);
	}
	return best;
}
