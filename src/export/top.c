#include "export/top.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "code/object.h"
#include "process/binaries.h"
#include "report/doubts.h"

/* All that has one name in one binary. Its sums are of periods. */
struct function {
	struct pf_key key;
	struct pf_share share;
	double sums[PF_SIDE_COUNT];
	double own;	  /* the unsure part of the stacks that start in it */
	double unsure;	  /* of those that have it anywhere */
	double short_own; /* the stacks that stop early in it */
	double short_all; /* and those that stop early and have it anywhere */
	struct pf_margins margins;
	const struct call *calls;
	const void *marks[PF_SIDE_COUNT]; /* the last row, or search, that has met it */
	struct function *next_waiting;
	bool is_several; /* overloads, say */
	bool is_root;
	bool is_rooted; /* seen calls lead to it from a root */
};

struct call {
	struct pf_key key;
	struct function *callee;
	const struct call *next; /* of its caller */
};

struct top {
	struct pf_selection selection;
	struct pf_namer *namer;
	struct pf_memo functions;
	struct pf_memo calls;
	uint64_t samples;
	double total;
	double unsure;
	double short_all;
	double short_unrooted;
};

/* NULL if memory is short. */
static struct function *function_of(struct top *top, const struct pf_profile_frame *frame)
{
	const struct pf_frame_names *names = pf_namer_name(top->namer, frame, false);
	struct function blank = { .share.binary = frame->binary };

	if (!names)
		return NULL;
	blank.share.name = names->lines[0].function;
	blank.key = PF_KEY(blank.share.name, frame->binary);

	struct function *function = pf_memo_need(&top->functions, &blank, sizeof(blank));
	uint64_t start;

	if (function && frame->object &&
	    pf_object_function_start(frame->object, frame->address, &start)) {
		function->is_several |= function->share.address && function->share.address != start;
		function->share.address = function->is_several ? 0 : start;
	}
	return function;
}

static bool add_call(struct top *top, struct function *caller, struct function *callee)
{
	const struct call blank = { PF_KEY(caller, callee), callee, caller->calls };

	if (pf_memo_find(&top->calls, blank.key))
		return true;
	caller->calls = pf_memo_add(&top->calls, &blank, sizeof(blank));
	return caller->calls;
}

static bool add_stack(struct top *top, const struct pf_profile_row *row, enum pf_side side)
{
	double unsure = side == PF_AFTER ? (double)row->unsure_weight : 0;
	double stopped = side == PF_AFTER && !row->is_whole ? (double)row->weight - unsure : 0;
	struct function *function = NULL;

	for (const struct pf_profile_stack *at = row->stacks[side]; at; at = at->callers) {
		struct function *callee = function;

		function = function_of(top, at->leaf);
		if (!function || (callee && side == PF_AFTER && !add_call(top, function, callee)))
			return false;
		if (function->marks[side] == row)
			continue;
		function->marks[side] = row;
		function->sums[side] += (double)row->weight;
		function->own += callee ? 0 : unsure;
		function->unsure += unsure;
		function->short_all += stopped;
	}
	if (function) {
		function->short_own += stopped;
		function->is_root |= side == PF_AFTER && row->is_whole;
		top->short_all += stopped;
	}
	top->unsure += unsure;
	return true;
}

static bool add_samples(struct top *top)
{
	const struct pf_profile_row *row;

	for (size_t at = 0; (row = pf_memo_next(&top->selection.report->profile.rows, &at));) {
		if (!pf_selection_has(&top->selection, row->event))
			continue;
		top->total += (double)row->weight;
		top->samples += row->samples;
		if (!add_stack(top, row, PF_BEFORE) || !add_stack(top, row, PF_AFTER))
			return false;
	}
	return true;
}

static bool add_doubts(struct top *top, struct pf_profile *profile)
{
	const struct pf_function_doubt *doubt;

	for (size_t at = 0; (doubt = pf_memo_next(&top->selection.report->doubts, &at));) {
		if (!pf_selection_has(&top->selection, doubt->event))
			continue;

		const struct pf_profile_frame *frame = pf_profile_keep_frame(
			profile, (struct pf_profile_frame){ .kind = PF_CODE_BINARY,
							    .binary = doubt->binary,
							    .object = doubt->function->object,
							    .address = doubt->function->start });
		struct function *function = frame ? function_of(top, frame) : NULL;
		struct pf_margins margins =
			pf_doubt_margins(doubt, top->total / (double)top->samples);

		if (!function)
			return false;
		/* Whole numbers add up alike in any order. */
		function->margins.below += ceil(margins.below);
		function->margins.above += ceil(margins.above);
	}
	return true;
}

/* Of the rooted functions that it leads to, the stacks that stop in them. A root roots them all. */
static double short_below(struct function *first)
{
	double sum = 0;

	first->marks[0] = first;
	first->next_waiting = NULL;
	for (struct function *at = first, *waiting; at; at = waiting) {
		waiting = at->next_waiting;
		at->is_rooted |= first->is_root;
		sum += at->is_rooted ? at->short_own : 0;
		for (const struct call *call = at->calls; call; call = call->next) {
			if (call->callee->marks[0] == first)
				continue;
			call->callee->marks[0] = first;
			call->callee->next_waiting = waiting;
			waiting = call->callee;
		}
	}
	return sum;
}

/* Above a stack that no seen call leads to, there may be any function that makes calls. */
static struct pf_share share_of(const struct top *top, struct function *function)
{
	double after = function->sums[PF_AFTER];
	double stopped = function->calls ? fmin(short_below(function) + top->short_unrooted,
						top->short_all - function->short_all)
					 : 0;
	double low = after - function->margins.below - (function->unsure - function->own);
	double high = after + function->margins.above + stopped +
		      (function->calls ? top->unsure - function->unsure : 0);
	struct pf_share share = function->share;

	share.before = 100 * function->sums[PF_BEFORE] / top->total;
	share.after = 100 * after / top->total;
	share.low = 100 * fmax(low / top->total, 0);
	share.high = 100 * fmin(high / top->total, 1);
	return share;
}

static int by_share(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	int order = PF_COMPARE(b->sums[PF_AFTER], a->sums[PF_AFTER]);

	if (!order)
		order = strcmp(a->share.name, b->share.name);
	if (order || !a->share.binary || !b->share.binary)
		return order ? order : !a->share.binary - !b->share.binary;
	return PF_COMPARE(pf_binary_info(a->share.binary)->index,
			  pf_binary_info(b->share.binary)->index);
}

static bool list_hottest(struct top *top, size_t wanted, struct pf_top *ret)
{
	size_t count = top->functions.count;
	struct function **all = calloc(count + 1, sizeof(*all));

	ret->shares = all ? calloc(PF_MIN(wanted, count) + 1, sizeof(*ret->shares)) : NULL;
	if (!ret->shares) {
		free(all);
		return false;
	}
	for (size_t i = 0, at = 0; i < count; i++) {
		all[i] = pf_memo_next(&top->functions, &at);
		if (all[i]->is_root)
			short_below(all[i]);
	}
	for (size_t i = 0; i < count; i++) {
		top->short_unrooted += all[i]->is_rooted ? 0 : all[i]->short_own;
		all[i]->marks[0] = NULL;
	}
	pf_array_sort(all, count, sizeof(*all), by_share);
	for (size_t i = 0; i < PF_MIN(wanted, count) && all[i]->sums[PF_AFTER] > 0; i++)
		ret->shares[ret->count++] = share_of(top, all[i]);
	free(all);
	return true;
}

struct pf_error *pf_list_hottest(struct pf_selection selection, struct pf_namer *namer,
				 size_t wanted, struct pf_profile *profile, struct pf_top *ret)
{
	pf_selection_weigh_by_period(&selection);

	struct top top = { .selection = selection, .namer = namer };

	pf_memo_init(&top.functions);
	pf_memo_init(&top.calls);

	bool is_done =
		add_samples(&top) && add_doubts(&top, profile) && list_hottest(&top, wanted, ret);

	ret->event = pf_selection_main_event(&selection);
	ret->samples = top.samples;
	pf_memo_deinit(&top.functions);
	pf_memo_deinit(&top.calls);
	return is_done ? NULL : pf_error_no_memory();
}
