#include "code/thunk.h"

#include <string.h>

#include "code/object.h"
#include "code/shapes.h"

#define WORD 8
#define CALL_LEN 5

enum pf_thunk pf_thunk_ending_at(const struct pf_object *object, uint64_t vaddr, uint64_t *ret_ret)
{
	struct pf_insn first;
	struct pf_insn second;

	if (!pf_insn_at(object, vaddr, &first) || !pf_insn_at(object, vaddr + first.len, &second) ||
	    second.transfer != PF_TRANSFER_RETURN)
		return PF_THUNK_NONE;
	*ret_ret = vaddr + first.len;
	if (first.effect == PF_EFFECT_RSP_ADD && first.amount == WORD)
		return PF_THUNK_RETURN;
	return pf_insn_overwrites_top(object, vaddr) ? PF_THUNK_INDIRECT : PF_THUNK_NONE;
}

void pf_thunk_as_jump(struct pf_insn *insn)
{
	insn->amount = insn->transfer == PF_TRANSFER_CALL ? -WORD : WORD;
	insn->effect = PF_EFFECT_PUSH_POP;
	insn->transfer = PF_TRANSFER_JUMP;
}

bool pf_thunk_find(const struct pf_object *object, uint64_t start, uint64_t end,
		   uint64_t *ret_start, uint64_t *ret_end)
{
	static const uint8_t pause_lfence[] = { 0xf3, 0x90, 0x0f, 0xae, 0xe8 };
	size_t len;
	const uint8_t *code = pf_object_bytes(object, start, end - start, &len);

	/* The bytes only propose a place; the instructions there have the last word. */
	for (size_t at = CALL_LEN; at < len; at++) {
		const uint8_t *trap =
			memmem(code + at, len - at, pause_lfence, sizeof(pause_lfence));
		struct pf_insn call;
		uint64_t ret;

		if (!trap)
			break;
		at = (size_t)(trap - code);
		*ret_start = start + at - CALL_LEN;
		if (pf_insn_at(object, *ret_start, &call) && call.transfer == PF_TRANSFER_CALL &&
		    call.target.kind == PF_TARGET_DIRECT && call.target.vaddr > *ret_start &&
		    pf_thunk_ending_at(object, call.target.vaddr, &ret) && ret < end) {
			*ret_end = ret + 1;
			return true;
		}
	}
	return false;
}
