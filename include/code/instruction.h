/* What one instruction does to control flow, to RSP and to RBP. */
#ifndef PF_CODE_INSTRUCTION_H
#define PF_CODE_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "code/register.h"

#define PF_INSN_MAX_LEN 15
#define PF_DIRECT_CALL_LEN 5

struct pf_object;

enum pf_transfer {
	PF_TRANSFER_NONE,
	PF_TRANSFER_BRANCH,
	PF_TRANSFER_JUMP,
	PF_TRANSFER_CALL,
	PF_TRANSFER_RETURN,
	PF_TRANSFER_TRAP,
};

/* Apart from the return address that a call pushes and a ret pops. */
enum pf_effect {
	PF_EFFECT_NONE,
	PF_EFFECT_PUSH_POP, /* rsp += amount */
	PF_EFFECT_PUSH_RBP,
	PF_EFFECT_POP_RBP,
	PF_EFFECT_RSP_ADD,	/* rsp += amount */
	PF_EFFECT_RSP_FROM_RBP, /* rsp = rbp + amount */
	PF_EFFECT_RSP_OTHER,
	PF_EFFECT_LEAVE,
	PF_EFFECT_ENTER,	/* amount bytes of locals */
	PF_EFFECT_RBP_FROM_RSP, /* rbp = rsp + amount */
	PF_EFFECT_RBP_OTHER,	/* if it is loaded from the stack, that word ends at rsp + amount */
};

/* The amount of a mov (%rbp),%rbp. */
#define PF_LOADED_FROM_RBP (-1)

enum pf_target_kind {
	PF_TARGET_DIRECT,
	PF_TARGET_SLOT, /* read from a fixed address, such as a GOT entry */
	PF_TARGET_INDIRECT,
};

struct pf_target {
	uint64_t kind : 2;   /* enum pf_target_kind */
	uint64_t vaddr : 62; /* of the target, or of the slot */
};

struct pf_insn {
	uint8_t len;
	bool is_padding;
	enum pf_transfer transfer;
	enum pf_effect effect;
	int32_t amount;
	struct pf_target target; /* of a branch, jump or call */
	uint64_t reference;	 /* an address that it takes or indexes (a jump table?), or 0 */
};

static inline bool pf_insn_is_push(const struct pf_insn *insn)
{
	return (insn->effect == PF_EFFECT_PUSH_POP || insn->effect == PF_EFFECT_PUSH_RBP) &&
	       insn->amount < 0;
}

/* What the address in an instruction's bytes stands for. */
enum pf_insn_form {
	PF_FORM_NONE,
	PF_FORM_NEAR_TARGET, /* in one byte */
	PF_FORM_TARGET,
	PF_FORM_SLOT,
	PF_FORM_RELATIVE_REFERENCE,
	PF_FORM_ABSOLUTE_REFERENCE,
};

/* An instruction, but for that address. It is the same for all with the first `head_len` bytes. */
struct pf_insn_shape {
	uint8_t len;
	uint8_t head_len;
	uint8_t address_at;
	bool is_padding;
	enum pf_insn_form form;
	enum pf_transfer transfer;
	enum pf_effect effect;
	int32_t amount;
};

bool pf_insn_shape_of(const uint8_t *code, size_t len, struct pf_insn_shape *ret);

static inline void pf_insn_from_shape(const struct pf_insn_shape *shape, const uint8_t *code,
				      uint64_t vaddr, struct pf_insn *ret)
{
	*ret = (struct pf_insn){
		.len = shape->len,
		.is_padding = shape->is_padding,
		.transfer = shape->transfer,
		.effect = shape->effect,
		.amount = shape->amount,
		.target.kind = PF_TARGET_INDIRECT,
	};
	if (shape->form == PF_FORM_NONE)
		return;

	const uint8_t *at = code + shape->address_at;
	uint64_t value = (uint64_t)(shape->form == PF_FORM_NEAR_TARGET ? (int64_t)(int8_t)*at
								       : (int32_t)pf_load_u32(at));

	if (shape->form != PF_FORM_ABSOLUTE_REFERENCE)
		value += vaddr + shape->len;
	if (shape->form >= PF_FORM_RELATIVE_REFERENCE)
		ret->reference = value;
	else
		ret->target = (struct pf_target){ shape->form == PF_FORM_SLOT ? PF_TARGET_SLOT
									      : PF_TARGET_DIRECT,
						  value };
}

bool pf_insn_decode(const uint8_t *code, size_t len, uint64_t vaddr, struct pf_insn *ret);

enum pf_access {
	PF_ACCESS_UNKNOWN,
	PF_ACCESS_LOAD,
	PF_ACCESS_STORE,
};

/* If its only access of that kind is at RSP or RBP (as they are before it) + offset. */
bool pf_insn_stack_access(const struct pf_object *object, uint64_t vaddr, enum pf_access kind,
			  enum pf_reg *ret_base, int64_t *ret_offset);

/* "mov %reg,(%rsp)". */
bool pf_insn_overwrites_top(const struct pf_object *object, uint64_t vaddr);

#endif
