#include "export/top.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "code/summary.h"
#include "process/binaries.h"
#include "report/doubts.h"

/* All that has one name in one binary. Its sums are of periods. */
struct function {
	struct pf_key key;
	struct pf_share share;
	double sums[PF_SIDE_COUNT];
	double own;	/* the unsure part of the stacks that start in it */
	double unsure;	/* of those that have it anywhere */
	double stopped; /* the rest of those, if they stop early */
	struct pf_margins margins;
	struct pf_function *code; /* or NULL */
	const struct pf_profile_row *last_rows[PF_SIDE_COUNT];
	bool is_several; /* overloads, say */
	bool is_caller;
};

struct top {
	struct pf_selection selection;
	struct pf_namer *namer;
	struct pf_memo functions;
	uint64_t samples;
	double total;
	double unsure;
	double stopped;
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
	struct pf_function *code =
		frame->object ? pf_function_at(frame->object, frame->address) : NULL;

	if (function && code) {
		function->is_several |= function->code && function->code != code;
		function->code = code;
	}
	return function;
}

static bool add_stack(struct top *top, const struct pf_profile_row *row, enum pf_side side)
{
	double unsure = side == PF_AFTER ? (double)row->unsure_weight : 0;
	double stopped = side == PF_AFTER && !row->is_whole ? (double)row->weight - unsure : 0;

	for (const struct pf_profile_stack *at = row->stacks[side]; at; at = at->callers) {
		struct function *function = function_of(top, at->leaf);
		bool is_leaf = at == row->stacks[side];

		if (!function)
			return false;
		function->is_caller |= !is_leaf && side == PF_AFTER;
		if (function->last_rows[side] == row)
			continue;
		function->last_rows[side] = row;
		function->sums[side] += (double)row->weight;
		function->own += is_leaf ? unsure : 0;
		function->unsure += unsure;
		function->stopped += stopped;
	}
	top->unsure += unsure;
	top->stopped += row->stacks[side] ? stopped : 0;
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

static bool makes_calls(const struct function *function)
{
	return function->is_caller || function->is_several ||
	       (function->code && pf_function_summary(function->code)->call_count);
}

/* Shallow samples do not show every way to a deep one, so any caller may be above a cut. */
static struct pf_share share_of(const struct top *top, const struct function *function)
{
	double after = function->sums[PF_AFTER];
	double unknown = top->unsure - function->unsure + top->stopped - function->stopped;
	double low = after - function->margins.below - (function->unsure - function->own);
	double high = after + function->margins.above + (makes_calls(function) ? unknown : 0);
	struct pf_share share = function->share;

	share.address = function->code && !function->is_several ? function->code->start : 0;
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
	for (size_t i = 0, at = 0; i < count; i++)
		all[i] = pf_memo_next(&top->functions, &at);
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

	bool is_done =
		add_samples(&top) && add_doubts(&top, profile) && list_hottest(&top, wanted, ret);

	ret->event = pf_selection_main_event(&selection);
	ret->samples = top.samples;
	pf_memo_deinit(&top.functions);
	return is_done ? NULL : pf_error_no_memory();
}
