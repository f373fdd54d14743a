#include "report/diagnosis.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "process/binaries.h"
#include "report/text.h"

/* So that the share of whole stacks has a standard error under 0.7 points. */
#define SINGLY 4096
#define SHORT_DUMPS_TO_CURE_PERCENT 90

struct pf_blame {
	struct pf_culprit culprit;
	uint64_t stacks;
	UT_hash_handle hh;
};

uint64_t pf_diagnosis_weight(uint64_t number)
{
	uint64_t stride =
		number < SINGLY ? 1 : UINT64_C(1) << (64 - __builtin_clzll(number / SINGLY));

	/* One of each stride, at a place that no period of the program can keep step with. */
	return number % stride == pf_hash_mix(0, number / stride) % stride ? stride : 0;
}

void pf_diagnosis_deinit(struct pf_diagnosis *diagnosis)
{
	PF_HASH_DESTROY(diagnosis->blames, free);
}

static bool add_blame(struct pf_diagnosis *diagnosis, const struct pf_culprit *culprit,
		      uint64_t stacks)
{
	struct pf_blame *blame;

	HASH_FIND(hh, diagnosis->blames, culprit, sizeof(*culprit), blame);
	if (!blame) {
		blame = calloc(1, sizeof(*blame));
		if (!blame)
			return false;
		blame->culprit = *culprit;
		HASH_ADD(hh, diagnosis->blames, culprit, sizeof(*culprit), blame);
	}
	if (!PF_HASH_ADDED(blame)) {
		free(blame);
		return false;
	}
	blame->stacks += stacks;
	diagnosis->causes[culprit->cause] += stacks;
	return true;
}

bool pf_diagnosis_add(struct pf_diagnosis *diagnosis, const struct pf_sample_result *sample)
{
	struct pf_ending ending;

	if (!sample->weight || !pf_ending_of(sample, &ending))
		return true;
	diagnosis->stacks += sample->weight;
	diagnosis->deep += ending.frames > PF_PERF_MAX_STACK ? sample->weight : 0;
	if (ending.culprit.cause == PF_CAUSE_DUMP_TOO_SMALL && sample->written)
		diagnosis->dumps_wanted[PF_MIN(sample->written->reach / PF_DUMP_CLASS_BYTES,
					       PF_DUMP_CLASSES - 1)] += sample->weight;
	return ending.culprit.cause == PF_CAUSE_NONE ||
	       add_blame(diagnosis, &ending.culprit, sample->weight);
}

bool pf_diagnosis_merge(struct pf_diagnosis *diagnosis, const struct pf_diagnosis *other)
{
	diagnosis->stacks += other->stacks;
	diagnosis->deep += other->deep;
	for (size_t i = 0; i < PF_DUMP_CLASSES; i++)
		diagnosis->dumps_wanted[i] += other->dumps_wanted[i];
	for (const struct pf_blame *blame = other->blames; blame; blame = blame->hh.next)
		if (!add_blame(diagnosis, &blame->culprit, blame->stacks))
			return false;
	return true;
}

double pf_diagnosis_whole(const struct pf_diagnosis *diagnosis)
{
	uint64_t whole = diagnosis->stacks;

	for (size_t cause = 0; cause < PF_CAUSE_COUNT; cause++)
		whole -= diagnosis->causes[cause];
	return pf_percent(whole, diagnosis->stacks);
}

static bool outranks(const struct pf_blame *a, const struct pf_blame *b)
{
	if (a->stacks != b->stacks)
		return a->stacks > b->stacks;
	if (a->culprit.binary == b->culprit.binary)
		return a->culprit.vaddr != b->culprit.vaddr
			       ? a->culprit.vaddr < b->culprit.vaddr
			       : a->culprit.jit_language < b->culprit.jit_language;
	return a->culprit.binary &&
	       (!b->culprit.binary || pf_binary_info(a->culprit.binary)->index <
					      pf_binary_info(b->culprit.binary)->index);
}

struct pf_culprit pf_diagnosis_culprit(const struct pf_diagnosis *diagnosis, enum pf_cause cause)
{
	const struct pf_blame *most = NULL;

	for (const struct pf_blame *blame = diagnosis->blames; blame; blame = blame->hh.next)
		if (blame->culprit.cause == cause && (!most || outranks(blame, most)))
			most = blame;
	return most ? most->culprit : (struct pf_culprit){ .cause = cause };
}

uint32_t pf_diagnosis_suggested_dump(const struct pf_diagnosis *diagnosis, uint32_t recorded)
{
	uint64_t short_dumps = diagnosis->causes[PF_CAUSE_DUMP_TOO_SMALL];
	uint64_t curable = 0;
	uint64_t cured = 0;
	uint32_t wanted = 0;
	uint32_t size = PF_DUMP_CLASS_BYTES;

	for (size_t i = 0; i < PF_DUMP_CLASSES - 1; i++)
		curable += diagnosis->dumps_wanted[i];
	if (2 * curable <= short_dumps || recorded >= PF_LARGEST_DUMP - PF_DUMP_CLASS_BYTES)
		return 0;
	for (size_t i = 0; cured * 100 < curable * SHORT_DUMPS_TO_CURE_PERCENT; i++) {
		cured += diagnosis->dumps_wanted[i];
		wanted += PF_DUMP_CLASS_BYTES;
	}
	/* That adds one frame. Those above it cannot be seen, so leave them room. */
	while (size < PF_LARGEST_DUMP && (size < wanted + PF_DUMP_CLASS_BYTES || size <= recorded))
		size *= 2;
	return PF_MIN(size, PF_LARGEST_DUMP);
}
