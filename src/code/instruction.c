#include "code/instruction.h"

#include <Zydis/Zydis.h>

#include "code/object.h"

/* In ModRM and in an opcode's low bits. */
#define ENCODED_RSP 4
#define ENCODED_RBP 5
#define MOD_REGISTER 3
/* Far above any real frame, and so low that depths cannot overflow. */
#define MAX_AMOUNT (1 << 28)

struct decoded {
	ZydisDecoder decoder;
	ZydisDecoderContext context;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_opcode(const uint8_t *code, size_t len, struct decoded *ret)
{
	ZydisDecoderInit(&ret->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return code && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&ret->decoder, &ret->context,
								  code, len, &ret->insn));
}

static bool decode_operands(struct decoded *d, uint8_t count)
{
	d->operands[0].type = ZYDIS_OPERAND_TYPE_UNUSED;
	return count == 0 || ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&d->decoder, &d->context,
								     &d->insn, d->operands, count));
}

static bool decode_fully_at(const struct pf_object *object, uint64_t vaddr, struct decoded *ret)
{
	size_t len;
	const uint8_t *code = pf_object_bytes(object, vaddr, PF_INSN_MAX_LEN, &len);

	return decode_opcode(code, len, ret) && decode_operands(ret, ret->insn.operand_count);
}

static enum pf_transfer transfer_of(const ZydisDecodedInstruction *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return PF_TRANSFER_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return PF_TRANSFER_CALL;
	case ZYDIS_MNEMONIC_RET:
		return PF_TRANSFER_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return PF_TRANSFER_TRAP;
	default:
		return insn->raw.imm[0].is_relative ? PF_TRANSFER_BRANCH : PF_TRANSFER_NONE;
	}
}

static bool has_memory_operand(const ZydisDecodedInstruction *insn)
{
	return (insn->attributes & ZYDIS_ATTRIB_HAS_MODRM) && insn->raw.modrm.mod != MOD_REGISTER;
}

static bool is_rip_relative(const ZydisDecodedInstruction *insn)
{
	return has_memory_operand(insn) && insn->raw.modrm.mod == 0 &&
	       insn->raw.modrm.rm == ENCODED_RBP;
}

static enum pf_insn_form form_of(const ZydisDecodedInstruction *insn, enum pf_transfer transfer)
{
	/* No compiler uses the 16 bits that a prefix can give a branch. */
	if (insn->raw.imm[0].is_relative && insn->raw.imm[0].size == 16)
		return PF_FORM_NONE;
	if (insn->raw.imm[0].is_relative)
		return insn->raw.imm[0].size == 8 ? PF_FORM_NEAR_TARGET : PF_FORM_TARGET;
	if (is_rip_relative(insn) && transfer != PF_TRANSFER_NONE)
		return PF_FORM_SLOT;
	/* lea table(%rip), or table(,%reg,8) in code that is not position-independent. */
	if (is_rip_relative(insn) && insn->mnemonic == ZYDIS_MNEMONIC_LEA)
		return PF_FORM_RELATIVE_REFERENCE;
	if (has_memory_operand(insn) && (insn->attributes & ZYDIS_ATTRIB_HAS_SIB) &&
	    insn->raw.modrm.mod == 0 && insn->raw.sib.base == ENCODED_RBP)
		return PF_FORM_ABSOLUTE_REFERENCE;
	return PF_FORM_NONE;
}

static bool is_stack_register(unsigned encoded)
{
	return encoded == ENCODED_RSP || encoded == ENCODED_RBP;
}

/* Decoding operands costs as much again as the rest, and most instructions can do without. */
static bool may_name_stack_register(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return true;
	if (!(insn->attributes & ZYDIS_ATTRIB_HAS_MODRM))
		return is_stack_register(insn->opcode & 7);
	return (is_stack_register(insn->raw.modrm.reg) && !insn->raw.rex.R) ||
	       (insn->raw.modrm.mod == MOD_REGISTER && is_stack_register(insn->raw.modrm.rm) &&
		!insn->raw.rex.B);
}

static bool writes(const struct decoded *d, ZydisRegister reg)
{
	for (size_t i = 0; i < d->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						     operand->reg.value) == reg)
			return true;
	}
	return false;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

/* If the destination becomes source + amount. */
static bool copies_with_offset(const struct decoded *d, ZydisRegister source, int32_t *ret)
{
	const ZydisDecodedOperand *from = &d->operands[1];
	ZydisMnemonic mnemonic = d->insn.mnemonic;
	int64_t amount;

	if (d->insn.operand_count_visible != 2 || d->insn.operand_width != 64)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, source))
		amount = 0;
	else if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == source &&
		 from->mem.index == ZYDIS_REGISTER_NONE)
		amount = from->mem.disp.value;
	else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		 is_register(&d->operands[0], source) && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		amount = mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s;
	else
		return false;
	if (amount < -MAX_AMOUNT || amount > MAX_AMOUNT)
		return false;
	*ret = (int32_t)amount;
	return true;
}

static enum pf_effect effect_of_operands(const struct decoded *d, int32_t *ret_amount)
{
	if (writes(d, ZYDIS_REGISTER_RSP)) {
		if (copies_with_offset(d, ZYDIS_REGISTER_RSP, ret_amount))
			return PF_EFFECT_RSP_ADD;
		return copies_with_offset(d, ZYDIS_REGISTER_RBP, ret_amount)
			       ? PF_EFFECT_RSP_FROM_RBP
			       : PF_EFFECT_RSP_OTHER;
	}
	if (!writes(d, ZYDIS_REGISTER_RBP))
		return PF_EFFECT_NONE;
	if (copies_with_offset(d, ZYDIS_REGISTER_RSP, ret_amount))
		return PF_EFFECT_RBP_FROM_RSP;

	const ZydisDecodedOperand *from = &d->operands[1];

	if (d->insn.mnemonic != ZYDIS_MNEMONIC_MOV || d->insn.operand_width != 64 ||
	    from->type != ZYDIS_OPERAND_TYPE_MEMORY || from->mem.index != ZYDIS_REGISTER_NONE)
		return PF_EFFECT_RBP_OTHER;
	if (from->mem.base == ZYDIS_REGISTER_RSP && (uint64_t)from->mem.disp.value < MAX_AMOUNT)
		*ret_amount = (int32_t)from->mem.disp.value + 8;
	else if (from->mem.base == ZYDIS_REGISTER_RBP && !from->mem.disp.value)
		*ret_amount = PF_LOADED_FROM_RBP;
	return PF_EFFECT_RBP_OTHER;
}

static enum pf_effect effect_of(struct decoded *d, int32_t *ret_amount)
{
	const ZydisDecodedInstruction *insn = &d->insn;
	bool is_push = insn->meta.category == ZYDIS_CATEGORY_PUSH;
	bool is_pop = insn->meta.category == ZYDIS_CATEGORY_POP;

	if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return PF_EFFECT_LEAVE;
	if (insn->mnemonic == ZYDIS_MNEMONIC_ENTER) {
		*ret_amount = (int32_t)insn->raw.imm[0].value.u;
		return PF_EFFECT_ENTER;
	}

	bool has_operands =
		may_name_stack_register(insn) && decode_operands(d, insn->operand_count_visible);

	if (!is_push && !is_pop)
		return has_operands ? effect_of_operands(d, ret_amount) : PF_EFFECT_NONE;
	*ret_amount = (is_push ? -1 : 1) * (insn->operand_width / 8);
	if (has_operands && is_register(&d->operands[0], ZYDIS_REGISTER_RBP))
		return is_push ? PF_EFFECT_PUSH_RBP : PF_EFFECT_POP_RBP;
	if (has_operands && is_pop && is_register(&d->operands[0], ZYDIS_REGISTER_RSP))
		return PF_EFFECT_RSP_OTHER;
	return PF_EFFECT_PUSH_POP;
}

bool pf_insn_shape_of(const uint8_t *code, size_t len, struct pf_insn_shape *ret)
{
	struct decoded d;

	if (!decode_opcode(code, len, &d))
		return false;
	*ret = (struct pf_insn_shape){
		.len = d.insn.length,
		.address_at = d.insn.length,
		.is_padding = d.insn.mnemonic == ZYDIS_MNEMONIC_NOP,
		.transfer = transfer_of(&d.insn),
	};
	ret->form = form_of(&d.insn, ret->transfer);
	if (d.insn.raw.disp.size)
		ret->address_at = d.insn.raw.disp.offset;
	else if (d.insn.raw.imm[0].size)
		ret->address_at = d.insn.raw.imm[0].offset;
	if (ret->transfer == PF_TRANSFER_NONE)
		ret->effect = effect_of(&d, &ret->amount);
	else if (ret->transfer == PF_TRANSFER_RETURN)
		ret->amount = (int32_t)d.insn.raw.imm[0].value.u;

	/* An amount may come from an operand, and 3DNow! has its opcode last. */
	bool needs_all = ret->effect != PF_EFFECT_NONE || ret->transfer == PF_TRANSFER_RETURN ||
			 d.insn.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW;

	ret->head_len = needs_all ? ret->len : ret->address_at;
	return true;
}

bool pf_insn_decode(const uint8_t *code, size_t len, uint64_t vaddr, struct pf_insn *ret)
{
	struct pf_insn_shape shape;

	if (!pf_insn_shape_of(code, len, &shape))
		return false;
	pf_insn_from_shape(&shape, code, vaddr, ret);
	return true;
}

bool pf_insn_stack_access(const struct pf_object *object, uint64_t vaddr, enum pf_access kind,
			  enum pf_reg *ret_base, int64_t *ret_offset)
{
	static const unsigned actions[] = {
		[PF_ACCESS_UNKNOWN] =
			ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_MASK_WRITE,
		[PF_ACCESS_LOAD] = ZYDIS_OPERAND_ACTION_MASK_READ,
		[PF_ACCESS_STORE] = ZYDIS_OPERAND_ACTION_MASK_WRITE,
	};
	const ZydisDecodedOperand *access = NULL;
	struct decoded d;

	if (!decode_fully_at(object, vaddr, &d))
		return false;
	for (size_t i = 0; i < d.insn.operand_count; i++) {
		if (d.operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    d.operands[i].mem.type != ZYDIS_MEMOP_TYPE_MEM ||
		    !(d.operands[i].actions & actions[kind]))
			continue;
		if (access)
			return false;
		access = &d.operands[i];
	}
	if (!access || access->mem.index != ZYDIS_REGISTER_NONE ||
	    (access->mem.base != ZYDIS_REGISTER_RSP && access->mem.base != ZYDIS_REGISTER_RBP))
		return false;
	*ret_base = access->mem.base == ZYDIS_REGISTER_RSP ? PF_RSP : PF_RBP;
	*ret_offset = access->mem.disp.value;
	if (d.insn.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		*ret_base = PF_RBP;
	else if (access->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
		 access->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		*ret_offset = -(int64_t)(access->size / 8);
	/* A pop works out the address of its store after it has moved RSP. */
	return d.insn.meta.category != ZYDIS_CATEGORY_POP ||
	       access->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
}

bool pf_insn_overwrites_top(const struct pf_object *object, uint64_t vaddr)
{
	struct decoded d;
	const ZydisDecodedOperand *to = &d.operands[0];

	return decode_fully_at(object, vaddr, &d) && d.insn.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       to->type == ZYDIS_OPERAND_TYPE_MEMORY && to->mem.base == ZYDIS_REGISTER_RSP &&
	       to->mem.index == ZYDIS_REGISTER_NONE && to->mem.disp.value == 0;
}

bool pf_object_describe_instruction(struct pf_object *object, uint64_t vaddr, char *ret,
				    size_t size)
{
	ZydisFormatter formatter;
	struct decoded d;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return decode_fully_at(object, vaddr, &d) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &d.insn, d.operands,
							    d.insn.operand_count_visible, ret, size,
							    vaddr, NULL));
}
