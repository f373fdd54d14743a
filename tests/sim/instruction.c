#include "instruction.h"

#include <capstone/capstone.h>

enum {
	LONGEST_INSTRUCTION = 15,
	SHORTEST_CALL = 2,
	LONGEST_CALL = 8
};

/* The result lasts until the next call. */
static const cs_insn *decode(struct space *space, uint64_t address)
{
	static csh decoder;
	static cs_insn *decoded;
	uint8_t bytes[LONGEST_INSTRUCTION];
	const uint8_t *code = bytes;
	size_t size = space_read(space, address, bytes, sizeof(bytes));

	if (!decoded) {
		if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
			die("cannot start Capstone");
		cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
		decoded = cs_malloc(decoder);
	}
	return cs_disasm_iter(decoder, &code, &size, &address, decoded) ? decoded : NULL;
}

static bool is_memory(const cs_x86 *x86, unsigned operand)
{
	return operand < x86->op_count && x86->operands[operand].type == X86_OP_MEM;
}

/* Fusion excludes a store, RIP-relative memory, and memory together with an immediate. */
static bool can_fuse(const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;
	bool only_compares = insn->id == X86_INS_CMP || insn->id == X86_INS_TEST;

	for (unsigned i = 0; i < x86->op_count; i++)
		if (is_memory(x86, i) && x86->operands[i].mem.base == X86_REG_RIP)
			return false;
	return !is_memory(x86, 0) || (only_compares && x86->operands[1].type != X86_OP_IMM);
}

static enum instruction_kind kind_of(const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;

	switch (insn->id) {
	case X86_INS_CALL:
		return INSTRUCTION_CALL;
	case X86_INS_RET:
		return INSTRUCTION_RETURN;
	case X86_INS_JMP:
		return INSTRUCTION_JUMP;
	case X86_INS_SYSCALL:
		return INSTRUCTION_SYSCALL;
	case X86_INS_CMP:
	case X86_INS_TEST:
	case X86_INS_ADD:
	case X86_INS_SUB:
	case X86_INS_AND:
	case X86_INS_INC:
	case X86_INS_DEC:
		return can_fuse(insn) ? INSTRUCTION_FUSIBLE : INSTRUCTION_OTHER;
	default:
		break;
	}
	if (insn->mnemonic[0] == 'j')
		return INSTRUCTION_CONDITIONAL_JUMP;
	if (x86->prefix[0] == X86_PREFIX_REP || x86->prefix[0] == X86_PREFIX_REPNE)
		return INSTRUCTION_REPEATED;
	return INSTRUCTION_OTHER;
}

static uint64_t register_value(const struct user_regs_struct *r, x86_reg name, unsigned length)
{
	const struct {
		x86_reg name;
		uint64_t value;
	} values[] = {
		{ X86_REG_RAX, r->rax },    { X86_REG_RBX, r->rbx },
		{ X86_REG_RCX, r->rcx },    { X86_REG_RDX, r->rdx },
		{ X86_REG_RSI, r->rsi },    { X86_REG_RDI, r->rdi },
		{ X86_REG_RBP, r->rbp },    { X86_REG_RSP, r->rsp },
		{ X86_REG_R8, r->r8 },	    { X86_REG_R9, r->r9 },
		{ X86_REG_R10, r->r10 },    { X86_REG_R11, r->r11 },
		{ X86_REG_R12, r->r12 },    { X86_REG_R13, r->r13 },
		{ X86_REG_R14, r->r14 },    { X86_REG_R15, r->r15 },
		{ X86_REG_FS, r->fs_base }, { X86_REG_RIP, r->rip + length },
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (values[i].name == name)
			return values[i].value;
	return 0;
}

static void find_access(const cs_insn *insn, const struct user_regs_struct *r,
			struct instruction *ret)
{
	const cs_x86 *x86 = &insn->detail->x86;

	if (insn->id == X86_INS_LEA || insn->id == X86_INS_NOP)
		return;
	for (unsigned i = 0; i < x86->op_count; i++) {
		const x86_op_mem *memory = &x86->operands[i].mem;

		if (!is_memory(x86, i))
			continue;
		ret->data_address = register_value(r, memory->segment, 0) + memory->disp +
				    register_value(r, memory->base, insn->size) +
				    register_value(r, memory->index, 0) * memory->scale;
		ret->stores = x86->operands[i].access & CS_AC_WRITE;
		if (insn->id == X86_INS_PUSH || insn->id == X86_INS_CALL) {
			ret->stores = false;
			ret->pushed_to = r->rsp - 8;
		}
		return;
	}
	ret->stores = insn->id == X86_INS_PUSH || insn->id == X86_INS_CALL;
	if (ret->stores)
		ret->data_address = r->rsp - 8;
	else if (insn->id == X86_INS_POP || insn->id == X86_INS_RET)
		ret->data_address = r->rsp;
	else if (insn->id == X86_INS_LEAVE)
		ret->data_address = r->rbp;
}

static bool is_register(const cs_x86 *x86, unsigned operand, x86_reg name)
{
	return operand < x86->op_count && x86->operands[operand].type == X86_OP_REG &&
	       x86->operands[operand].reg == name;
}

static bool loads_rsp(const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;

	if (insn->id == X86_INS_XCHG)
		return is_register(x86, 0, X86_REG_RSP) || is_register(x86, 1, X86_REG_RSP);
	return (insn->id == X86_INS_MOV || insn->id == X86_INS_POP || insn->id == X86_INS_AND) &&
	       is_register(x86, 0, X86_REG_RSP) && !is_register(x86, 1, X86_REG_RBP);
}

/* "mov %reg,(%rsp); ret" or "lea 8(%rsp),%rsp; ret". */
static bool discards_return_address(struct space *space, uint64_t address)
{
	const cs_insn *insn = decode(space, address);

	if (!insn)
		return false;
	const cs_x86 *x86 = &insn->detail->x86;
	bool overwrites = insn->id == X86_INS_MOV && is_memory(x86, 0) &&
			  x86->operands[0].mem.base == X86_REG_RSP && !x86->operands[0].mem.disp;
	bool skips = insn->id == X86_INS_LEA && is_register(x86, 0, X86_REG_RSP);

	if (!overwrites && !skips)
		return false;
	insn = decode(space, address + insn->size);
	return insn && insn->id == X86_INS_RET;
}

struct instruction instruction_at(struct space *space, const struct user_regs_struct *registers)
{
	const cs_insn *insn = decode(space, registers->rip);
	struct instruction result = { .kind = INSTRUCTION_OTHER };

	if (!insn)
		return result;
	const cs_x86_op *target = insn->detail->x86.operands;

	result.kind = kind_of(insn);
	result.length = insn->size;
	result.loads_rsp = loads_rsp(insn);
	find_access(insn, registers, &result);
	result.makes_frame =
		result.kind == INSTRUCTION_CALL &&
		(target->type != X86_OP_IMM || !discards_return_address(space, target->imm));
	return result;
}

uint64_t instruction_first_loading_rsp(struct space *space, uint64_t start, uint64_t end)
{
	for (const cs_insn *insn; start < end && (insn = decode(space, start)); start += insn->size)
		if (loads_rsp(insn))
			return start;
	return 0;
}

bool instruction_starts_context(struct space *space, uint64_t address)
{
	const cs_insn *insn = decode(space, address);

	if (insn && insn->id == X86_INS_ENDBR64)
		insn = decode(space, address + insn->size);
	return insn && loads_rsp(insn) && is_register(&insn->detail->x86, 1, X86_REG_RBX);
}

bool instruction_follows_call(struct space *space, uint64_t address)
{
	for (unsigned length = SHORTEST_CALL; length <= LONGEST_CALL; length++) {
		const cs_insn *insn = decode(space, address - length);

		if (insn && insn->id == X86_INS_CALL && insn->size == length)
			return true;
	}
	return false;
}
