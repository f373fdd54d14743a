#include "selftest/grade.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/text.h"

#define NANOSECONDS UINT64_C(1000000000)
/* A set of functions is a word. The program has about half as many. */
#define MAX_FUNCTIONS 64

/* One sample's stack, as far as it has been read. */
struct shown {
	uint64_t functions;
	const struct pf_context_node *next; /* whose call is the next true caller */
	bool has_frames;
	bool is_false;
};

static uint64_t bit_of(const struct pf_truth *truth, const struct pf_function *function)
{
	size_t count;

	return function ? UINT64_C(1) << (function -
					  pf_object_functions(truth->contexts->program, &count)) %
						 MAX_FUNCTIONS
			: 0;
}

/* perf 6.1 prints an offset in the file, and later ones the address. */
static void add_frame(const struct pf_truth *truth, const struct pf_true_sample *sample,
		      uint64_t address, struct shown *shown)
{
	struct pf_object *program = truth->contexts->program;
	uint64_t vaddr = address >= PF_ARENA ? address - PF_ARENA : address;
	const struct pf_function *function = pf_function_at(program, vaddr - shown->has_frames);

	shown->functions |= bit_of(truth, function);
	if (!shown->has_frames) {
		shown->is_false = function != pf_function_at(program, sample->vaddr);
		shown->next = sample->context;
	} else if (shown->next->call && shown->next->call->function == function) {
		shown->next = shown->next->parent;
	} else {
		shown->is_false = true;
	}
	shown->has_frames = true;
}

/* A sample is a line of "TID SECONDS.NANOSECONDS:", and then one with a tab for each frame. */
static struct pf_error *read_shown(const struct pf_truth *truth, const char *path,
				   struct shown *ret)
{
	const struct pf_true_sample *sample = NULL;
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;
	char *rest;

	if (!file)
		return pf_error_os(errno, path, "cannot open");
	while (getline(&line, &room, file) > 0) {
		if (line[0] == '\t' && sample && strstr(line, PF_WORKLOAD_PATH ")")) {
			add_frame(truth, sample, strtoull(line, NULL, 16),
				  &ret[sample - truth->samples]);
		} else if (line[0] != '\t' && strtoul(line, &rest, 10)) {
			uint64_t time = strtoull(rest, &rest, 10) * NANOSECONDS;

			sample = *rest == '.'
					 ? pf_truth_at(truth, time + strtoull(rest + 1, NULL, 10))
					 : NULL;
			if (sample)
				ret[sample - truth->samples] = (struct shown){ 0 };
		}
	}

	struct pf_error *err = feof(file) ? NULL : pf_error_os(errno, path, "cannot read");

	free(line);
	fclose(file);
	return err;
}

static bool is_right(const struct shown *shown)
{
	return shown->has_frames && !shown->is_false && !shown->next->call;
}

/* perf counts the sampled function, whatever the stack. */
static double children_error(const struct pf_truth *truth, const struct shown *shown)
{
	long errors[MAX_FUNCTIONS] = { 0 };
	long worst = 0;

	for (size_t i = 0; i < truth->count; i++) {
		uint64_t leaf = bit_of(
			truth, pf_function_at(truth->contexts->program, truth->samples[i].vaddr));
		uint64_t held = leaf;

		for (const struct pf_context_node *at = truth->samples[i].context; at->call;
		     at = at->parent)
			held |= bit_of(truth, at->call->function);
		for (unsigned bit = 0; bit < MAX_FUNCTIONS; bit++)
			errors[bit] += (long)((shown[i].functions | leaf) >> bit & 1) -
				       (long)(held >> bit & 1);
	}
	for (unsigned bit = 0; bit < MAX_FUNCTIONS; bit++)
		worst = PF_MAX(worst, labs(errors[bit]));
	return pf_percent((uint64_t)worst, truth->count);
}

struct pf_error *pf_grade(const struct pf_truth *truth, const char *const shown[PF_SIDE_COUNT],
			  struct pf_grades *ret)
{
	struct shown *before = calloc(PF_SIDE_COUNT * truth->count, sizeof(*before));
	struct pf_error *err = NULL;
	uint64_t harmed = 0;

	if (!before)
		return pf_error_no_memory();
	for (enum pf_side side = PF_BEFORE; !err && side < PF_SIDE_COUNT; side++) {
		struct shown *stacks = before + side * truth->count;
		uint64_t right = 0;

		err = read_shown(truth, shown[side], stacks);
		for (size_t i = 0; i < truth->count; i++) {
			right += is_right(&stacks[i]);
			harmed += is_right(&before[i]) && !is_right(&stacks[i]);
		}
		ret->right[side] = pf_percent(right, truth->count);
		ret->children_error[side] = children_error(truth, stacks);
	}
	ret->harmed = pf_percent(harmed, truth->count);
	free(before);
	return err;
}
