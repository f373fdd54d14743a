#include "learn/precedents.h"

#include "code/point.h"

#define PLACES 64

/* Each place goes to the least identity that falls on it, in whatever order they come. */
struct places {
	struct pf_key key;
	_Atomic(const struct pf_precedent *) items[PLACES];
};

static bool yields_to(const struct pf_precedent *holder, uint64_t identity)
{
	return !holder || holder->identity > identity;
}

void pf_precedents_add(struct pf_memo *precedents, uint64_t identity, const struct pf_frame *frames,
		       size_t count)
{
	uint64_t bias = frames->pc - frames->is_return - pf_point_vaddr(frames->point);
	uint64_t function_address = frames->point->function->start + bias;
	struct places *places = pf_memo_need(
		precedents, &(struct places){ .key.a = function_address }, sizeof(*places));
	const struct pf_precedent *holder = places ? places->items[identity % PLACES] : NULL;

	if (!places || count < 2 || !yields_to(holder, identity))
		return;

	struct pf_precedent *new =
		pf_memo_allocate(precedents, sizeof(*new) + (count - 1) * sizeof(new->callers[0]));

	if (!new)
		return;
	*new = (struct pf_precedent){ .identity = identity,
				      .root = frames[count - 1].sp,
				      .count = count - 1 };
	for (size_t i = 1; i < count; i++) {
		new->callers[i - 1].pc = frames[i].pc;
		new->callers[i - 1].below_root = frames[count - 1].sp - frames[i].sp;
		new->functions = pf_hash_mix(
			new->functions, frames[i].point ? frames[i].point->function->start : 0);
	}
	while (yields_to(holder, identity) &&
	       !atomic_compare_exchange_weak(&places->items[identity % PLACES], &holder, new))
		continue;
}

/* A switch leads to another stack, and mostly to other functions. Returns how many are left. */
static size_t drop_like_capture(const struct pf_capture *capture, const struct pf_precedent **held,
				size_t count)
{
	uint64_t captured[PLACES];
	size_t captured_count = 0;
	size_t left = 0;

	for (size_t i = 0; i < count; i++)
		if (held[i]->root - capture->regs.value[PF_RSP] < capture->dump_len)
			captured[captured_count++] = held[i]->functions;
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		while (at < captured_count && captured[at] != held[i]->functions)
			at++;
		if (at == captured_count)
			held[left++] = held[i];
	}
	return left ? left : count;
}

const struct pf_precedent *pf_precedents_draw(const struct pf_memo *precedents,
					      const struct pf_observation *observation,
					      uint64_t function_address, double *ret_chance)
{
	const struct places *places = pf_memo_find(precedents, PF_KEY(function_address, 0));
	const struct pf_precedent *held[PLACES];
	size_t count = 0;
	size_t alike = 0;

	for (size_t i = 0; places && i < PLACES; i++)
		count += (held[count] = places->items[i]) != NULL;
	if (!count)
		return NULL;
	count = drop_like_capture(&observation->capture, held, count);

	const struct pf_precedent *drawn = held[observation->identity % count];

	for (size_t i = 0; i < count; i++)
		alike += held[i]->functions == drawn->functions;
	/* One more stands for a stack that none has had. */
	*ret_chance = (double)alike / (double)(count + 1);
	return drawn;
}
