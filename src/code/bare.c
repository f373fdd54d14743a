#include "code/bare.h"

#include <stdlib.h>

#include "base/array.h"
#include "code/elf_symbols.h"
#include "code/object_private.h"
#include "code/shapes.h"

#define ALIGNMENT 16
#define INT3 0xcc

struct piece {
	uint64_t end;
	bool is_dependent; /* on the frame of the piece before it */
};

static void note_symbol(void *starts, const struct pf_elf_symbol *symbol)
{
	if (symbol->is_function)
		pf_pair_list_add(starts, symbol->start, 0);
}

static uint64_t next_aligned(uint64_t vaddr)
{
	return PF_ALIGN_UP(vaddr + 1, ALIGNMENT);
}

static void note_calls(const struct pf_object *object, struct pf_pair gap,
		       struct pf_pair_list *starts)
{
	struct pf_insn insn;

	for (uint64_t at = gap.key; at < gap.value;) {
		if (!pf_insn_at(object, at, &insn)) {
			at = next_aligned(at);
			continue;
		}
		at += insn.len;
		if (insn.transfer == PF_TRANSFER_CALL && insn.target.kind == PF_TARGET_DIRECT &&
		    insn.target.vaddr != at)
			pf_pair_list_add(starts, insn.target.vaddr, 0);
	}
}

/* An aligned nop is code: Go's root function starts with one. */
static uint64_t skip_padding(const struct pf_object *object, uint64_t at, uint64_t limit)
{
	struct pf_insn insn;
	size_t len;

	while (at < limit && pf_insn_at(object, at, &insn) &&
	       (*pf_object_bytes(object, at, 1, &len) == INT3 ||
		(insn.is_padding && at % ALIGNMENT)))
		at += insn.len;
	return PF_MIN(at, limit);
}

static bool frees_frame(const struct pf_insn *insn)
{
	if (insn->effect == PF_EFFECT_PUSH_POP || insn->effect == PF_EFFECT_RSP_ADD)
		return insn->amount > 0;
	return insn->effect == PF_EFFECT_POP_RBP || insn->effect == PF_EFFECT_LEAVE ||
	       insn->effect == PF_EFFECT_RSP_FROM_RBP;
}

/* Whether a call that ends at `at` is followed by padding and a prologue, and so does not return.
 */
static bool is_last_call(const struct pf_object *object, uint64_t at, uint64_t limit)
{
	uint64_t next = skip_padding(object, at, limit);
	struct pf_insn insn;

	return next > at && pf_insn_at(object, next, &insn) && insn.effect != PF_EFFECT_NONE &&
	       insn.effect != PF_EFFECT_RBP_OTHER && !frees_frame(&insn);
}

/* `earlier` is the start of the function before it. */
static struct piece read_piece(const struct pf_object *object, uint64_t earlier, uint64_t start,
			       uint64_t limit)
{
	struct piece piece = { .end = start };
	uint64_t furthest = 0;
	bool has_frame = false;
	struct pf_insn insn;

	while (piece.end < limit && pf_insn_at(object, piece.end, &insn) &&
	       piece.end + insn.len <= limit) {
		bool goes_on = insn.transfer == PF_TRANSFER_NONE ||
			       insn.transfer == PF_TRANSFER_BRANCH ||
			       (insn.transfer == PF_TRANSFER_CALL &&
				!is_last_call(object, piece.end + insn.len, limit));
		uint64_t target = insn.target.vaddr;

		piece.end += insn.len;
		piece.is_dependent |= !has_frame && frees_frame(&insn);
		has_frame |= insn.effect != PF_EFFECT_NONE && insn.effect != PF_EFFECT_RBP_OTHER;
		if ((insn.transfer == PF_TRANSFER_BRANCH || insn.transfer == PF_TRANSFER_JUMP) &&
		    insn.target.kind == PF_TARGET_DIRECT && target < limit) {
			furthest = PF_MAX(furthest, target);
			piece.is_dependent |= target > earlier && target < start;
		}
		if (!goes_on && furthest < piece.end)
			break;
	}
	return piece;
}

/* No function surely starts between the two, but perhaps at `at`. */
static void split(const struct pf_object *object, uint64_t at, uint64_t limit, bool is_start,
		  struct pf_pair_list *ret)
{
	size_t first = ret->count;

	for (at = is_start ? at : skip_padding(object, at, limit); at < limit;
	     at = skip_padding(object, at, limit)) {
		struct pf_pair *earlier = ret->count > first ? &ret->items[ret->count - 1] : NULL;
		struct piece piece = read_piece(object, earlier ? earlier->key : at, at, limit);

		if (piece.is_dependent && earlier)
			earlier->value = piece.end;
		else if (!piece.is_dependent || (is_start && !earlier))
			pf_pair_list_add(ret, at, piece.end);
		at = piece.end > at ? piece.end : next_aligned(at);
	}
}

void pf_find_bare_functions(struct pf_object *object, struct pf_pairs gaps,
			    struct pf_pair_list *ret)
{
	struct pf_pair_list starts = { 0 };
	size_t next = 0;

	pf_pair_list_add(&starts, object->entry, 0);
	pf_elf_symbols_end(object, pf_elf_symbols_visit(object, note_symbol, &starts));
	for (size_t i = 0; i < gaps.count; i++)
		note_calls(object, gaps.items[i], &starts);
	pf_pair_list_sort(&starts);
	for (const struct pf_pair *gap = gaps.items; gap < gaps.items + gaps.count; gap++) {
		for (uint64_t at = gap->key; at < gap->value;) {
			while (next < starts.count && starts.items[next].key <= at)
				next++;

			uint64_t limit = next < starts.count
						 ? PF_MIN(starts.items[next].key, gap->value)
						 : gap->value;

			split(object, at, limit, next && starts.items[next - 1].key == at, ret);
			at = limit;
		}
	}
	free(starts.items);
}
