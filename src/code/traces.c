#include "code/traces.h"

#include <Zydis/Zydis.h>

#include "base/array.h"
#include "code/object.h"
#include "code/shapes.h"

#define MAX_LIVE 24
#define MAX_FIELD_OFFSET 4096
#define FLAGS_BIT PF_REG_BIT(PF_REG_COUNT + 1)
#define STACK_BIT PF_REG_BIT(PF_REG_COUNT + 2)
#define STATUS_FLAGS                                                                               \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |               \
	 ZYDIS_CPUFLAG_OF)
#define KEPT_BY_CALL                                                                               \
	(PF_CALLEE_SAVED | PF_REG_BIT(PF_RSP) | PF_REG_BIT(PF_RIP) | PF_REG_BIT(PF_NO_REG))

struct tracer {
	struct pf_traces *found;
	size_t live_count;
	struct pf_trace live[MAX_LIVE];
	struct pf_insn effect;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t next_vaddr;
};

static const struct pf_term nothing = { .base = PF_NO_REG, .index = PF_NO_REG };

/* PF_NO_REG unless it is, or is part of, a general register. */
static uint8_t general(ZydisRegister reg)
{
	static const uint8_t by_encoding[] = { PF_RAX, PF_RCX, PF_RDX, PF_RBX, PF_RSP, PF_RBP,
					       PF_RSI, PF_RDI, PF_R8,  PF_R9,  PF_R10, PF_R11,
					       PF_R12, PF_R13, PF_R14, PF_R15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? by_encoding[whole - ZYDIS_REGISTER_RAX]
		       : PF_NO_REG;
}

static struct pf_term term_of_register(uint8_t reg)
{
	return (struct pf_term){ .base = reg, .index = PF_NO_REG };
}

static int64_t offset_of(const struct tracer *t, const ZydisDecodedOperand *operand)
{
	return (int64_t)((uint64_t)operand->mem.disp.value +
			 (operand->mem.base == ZYDIS_REGISTER_RIP ? t->next_vaddr : 0));
}

static bool fits_term(int64_t offset)
{
	return offset == (int32_t)offset;
}

static struct pf_term address_of(const struct tracer *t, const ZydisDecodedOperand *operand)
{
	return (struct pf_term){
		.offset = (int32_t)offset_of(t, operand),
		.base = operand->mem.base == ZYDIS_REGISTER_RIP ? PF_RIP
								: general(operand->mem.base),
		.index = general(operand->mem.index),
		.scale = operand->mem.scale,
	};
}

static bool is_plain_memory(const struct tracer *t, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && t->insn.address_width == 64 &&
	       fits_term(offset_of(t, operand)) && operand->mem.segment != ZYDIS_REGISTER_FS &&
	       operand->mem.segment != ZYDIS_REGISTER_GS &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN);
}

/* False if no capture holds its value. */
static bool term_of(const struct tracer *t, const ZydisDecodedOperand *operand, struct pf_term *ret)
{
	*ret = nothing;
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		ret->offset = (int32_t)operand->imm.value.s;
		return t->insn.operand_width <= 32 || fits_term(operand->imm.value.s);
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		ret->base = general(operand->reg.value);
		return ret->base != PF_NO_REG && (operand->reg.value < ZYDIS_REGISTER_AH ||
						  operand->reg.value > ZYDIS_REGISTER_BH);
	}
	if (!is_plain_memory(t, operand))
		return false;
	*ret = address_of(t, operand);
	ret->is_loaded = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM;
	return !ret->is_loaded || ret->base == PF_RSP || ret->base == PF_RBP;
}

static uint32_t inputs_of(const struct pf_term *term)
{
	return PF_REG_BIT(term->base) | PF_REG_BIT(term->index);
}

static bool overlaps(const struct pf_term *term, const struct pf_term *store, int64_t size)
{
	if (!term->is_loaded || (store->base != PF_RSP && store->base != PF_RBP))
		return false;
	return term->base != store->base || store->index != PF_NO_REG || term->index != PF_NO_REG ||
	       (term->offset < store->offset + size && store->offset < (int64_t)term->offset + 8);
}

static void end_trace(struct tracer *t, size_t index)
{
	if (t->live[index].positions && t->found->count < PF_MAX_TRACES)
		t->found->items[t->found->count++] = t->live[index];
	t->live[index] = t->live[--t->live_count];
}

/* `written` has a bit for each register, and FLAGS_BIT and STACK_BIT. */
static void overwrite(struct tracer *t, uint32_t written)
{
	for (size_t i = t->live_count; i-- > 0;) {
		const struct pf_trace *trace = &t->live[i];
		uint32_t inputs = inputs_of(&trace->left) | inputs_of(&trace->right) |
				  (trace->kind >= PF_TRACE_COMPARE ? FLAGS_BIT : 0) |
				  (trace->left.is_loaded || trace->right.is_loaded ? STACK_BIT : 0);

		if (inputs & written)
			end_trace(t, i);
	}
}

static void overwrite_memory(struct tracer *t, const ZydisDecodedOperand *operand)
{
	struct pf_term store = address_of(t, operand);

	for (size_t i = t->live_count; i-- > 0;)
		if (overlaps(&t->live[i].left, &store, operand->size / 8) ||
		    overlaps(&t->live[i].right, &store, operand->size / 8))
			end_trace(t, i);
}

static void restate(struct pf_term *term, int32_t rsp_change)
{
	if (term->base == PF_RSP)
		term->offset = (int32_t)((int64_t)term->offset - rsp_change);
}

/* Restates the traces that name RSP, if the instruction moves it by a known amount. */
static bool follow_rsp(struct tracer *t)
{
	if (t->effect.effect != PF_EFFECT_PUSH_POP && t->effect.effect != PF_EFFECT_PUSH_RBP &&
	    t->effect.effect != PF_EFFECT_POP_RBP && t->effect.effect != PF_EFFECT_RSP_ADD)
		return false;
	/* Such an instruction ends its block, so no position has been noted in the old terms. */
	for (size_t i = 0; i < t->live_count; i++) {
		restate(&t->live[i].left, t->effect.amount);
		restate(&t->live[i].right, t->effect.amount);
	}
	return true;
}

/* Returns the registers that the instruction writes. */
static uint32_t apply_writes(struct tracer *t)
{
	const ZydisAccessedFlags *flags = t->insn.cpu_flags;
	uint32_t written = 0;

	for (size_t i = 0; i < t->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &t->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && i < t->insn.operand_count_visible)
			overwrite_memory(t, operand);
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			written |= PF_REG_BIT(general(operand->reg.value));
	}
	written &= ~PF_REG_BIT(PF_NO_REG);
	if (flags &&
	    ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS))
		written |= FLAGS_BIT;
	if (t->insn.mnemonic == ZYDIS_MNEMONIC_CALL || t->insn.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		written = ~(uint32_t)KEPT_BY_CALL;
	overwrite(t, follow_rsp(t) ? written & ~PF_REG_BIT(PF_RSP) : written);
	return written;
}

static bool is_same_term(const struct pf_term *a, const struct pf_term *b)
{
	return a->offset == b->offset && a->base == b->base && a->index == b->index &&
	       a->scale == b->scale && a->is_loaded == b->is_loaded;
}

bool pf_trace_equals(const struct pf_trace *a, const struct pf_trace *b)
{
	return a->positions == b->positions && a->kind == b->kind && a->bits == b->bits &&
	       is_same_term(&a->left, &b->left) && is_same_term(&a->right, &b->right);
}

static void add(struct tracer *t, enum pf_trace_kind kind, struct pf_term left,
		struct pf_term right, unsigned bits)
{
	for (size_t i = 0; i < t->live_count; i++)
		if (t->live[i].kind == kind && is_same_term(&t->live[i].left, &left) &&
		    is_same_term(&t->live[i].right, &right))
			return;
	if (t->live_count < MAX_LIVE)
		t->live[t->live_count++] = (struct pf_trace){
			.left = left, .right = right, .kind = (uint8_t)kind, .bits = (uint8_t)bits
		};
}

static void add_pointers(struct tracer *t, uint32_t written)
{
	for (size_t i = 0; i < t->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &t->operands[i];

		if (!is_plain_memory(t, operand) || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
		    t->insn.mnemonic == ZYDIS_MNEMONIC_NOP ||
		    t->insn.meta.category == ZYDIS_CATEGORY_PREFETCH)
			continue;

		struct pf_term address = address_of(t, operand);

		if (address.base < PF_RIP && address.base != PF_RSP && address.base != PF_RBP &&
		    address.scale != 1 && address.offset < MAX_FIELD_OFFSET &&
		    address.offset > -MAX_FIELD_OFFSET && !(written & PF_REG_BIT(address.base)))
			add(t, PF_TRACE_POINTER, term_of_register(address.base), nothing, 64);
	}
}

/* Returns whether it left a trace that says all about the destination. */
static bool add_operation(struct tracer *t, struct pf_term left, uint32_t written)
{
	unsigned bits = t->operands[0].size;
	struct pf_term right = nothing;
	bool has_right = t->insn.operand_count_visible == 2 && term_of(t, &t->operands[1], &right);
	bool is_right_kept = has_right && !(inputs_of(&right) & written);

	switch (t->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		if (is_right_kept)
			add(t, PF_TRACE_EQUAL, left, right, bits);
		return is_right_kept && right.base == PF_NO_REG;
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		if (has_right)
			add(t,
			    t->insn.mnemonic == ZYDIS_MNEMONIC_CMP ? PF_TRACE_COMPARE
								   : PF_TRACE_TEST,
			    left, right, bits);
		return true;
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
		add(t, PF_TRACE_TEST, left, left, bits);
		if (t->insn.mnemonic != ZYDIS_MNEMONIC_XOR || !has_right ||
		    !is_same_term(&left, &right))
			return false;
		add(t, PF_TRACE_EQUAL, left, nothing, bits == 32 ? 64 : bits);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_NEG:
		add(t, PF_TRACE_RESULT, left, nothing, bits);
		return false;
	case ZYDIS_MNEMONIC_MOVZX:
		if (bits >= 32)
			add(t, PF_TRACE_NARROW, left, nothing, t->operands[1].size);
		return true;
	case ZYDIS_MNEMONIC_PUSH:
		if (bits == 64 && !(inputs_of(&left) & written))
			add(t, PF_TRACE_EQUAL, (struct pf_term){ 0, PF_RSP, PF_NO_REG, 0, true },
			    left, bits);
		return true;
	default:
		return false;
	}
}

static void step(struct tracer *t)
{
	const ZydisDecodedOperand *first = &t->operands[0];
	uint32_t written = apply_writes(t);
	struct pf_term left;

	add_pointers(t, written);
	if (t->insn.operand_count_visible == 0 || first->size > 64 || first->size < 8 ||
	    !term_of(t, first, &left) || add_operation(t, left, written))
		return;
	/* Writing 32 bits of a register clears the rest. */
	if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && first->size == 32 &&
	    (first->actions & ZYDIS_OPERAND_ACTION_WRITE) &&
	    t->insn.mnemonic != ZYDIS_MNEMONIC_BSF && t->insn.mnemonic != ZYDIS_MNEMONIC_BSR)
		add(t, PF_TRACE_NARROW, left, nothing, 32);
}

static bool decode(const ZydisDecoder *decoder, const uint8_t *code, size_t len, struct tracer *t)
{
	ZydisDecoderContext context;

	return ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(decoder, &context, code, len, &t->insn)) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder, &context, &t->insn, t->operands,
						       t->insn.operand_count));
}

static void run_block(struct tracer *t, const struct pf_function *function,
		      const struct pf_flow_block *block, bool is_last)
{
	uint32_t count = block->insn_count;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	t->next_vaddr = function->start + block->offset;
	for (uint32_t position = 0; position < count; position++) {
		for (size_t i = 0; is_last && i < t->live_count; i++)
			t->live[i].positions |= UINT32_C(1) << position;
		if (is_last && position + 1 == count)
			break;

		size_t len;
		const uint8_t *code =
			pf_object_bytes(function->object, t->next_vaddr, PF_INSN_MAX_LEN, &len);

		if (!code || !decode(&decoder, code, len, t)) {
			overwrite(t, UINT32_MAX);
			return;
		}
		if (position + 1 < count ||
		    !pf_insn_at(function->object, t->next_vaddr, &t->effect))
			t->effect.effect = PF_EFFECT_NONE;
		t->next_vaddr += t->insn.length;
		step(t);
	}
}

/* The low four bits of a conditional jump's opcode are its condition; the lowest negates it. */
static void add_condition(struct tracer *t, bool is_taken)
{
	if (t->insn.meta.category == ZYDIS_CATEGORY_COND_BR && (t->insn.opcode & 0xf0) != 0xe0 &&
	    t->insn.mnemonic != ZYDIS_MNEMONIC_XBEGIN)
		add(t, PF_TRACE_CONDITION, nothing,
		    (struct pf_term){ t->insn.opcode, PF_NO_REG, PF_NO_REG, 0, false },
		    (t->insn.opcode & 0xfU) ^ !is_taken);
}

void pf_find_traces(const struct pf_function *function, const struct pf_history *history,
		    struct pf_traces *ret)
{
	const struct pf_flow_block *const *blocks = history->blocks;
	struct tracer t = { .found = ret };

	ret->count = 0;
	for (size_t i = history->count - 1; i > 0; i--) {
		run_block(&t, function, blocks[i], false);
		if (blocks[i]->transfer == PF_TRANSFER_BRANCH)
			add_condition(&t, blocks[i - 1] != blocks[i] + 1);
	}
	run_block(&t, function, blocks[0], true);
	overwrite(&t, UINT32_MAX);
}
