#include "unwind/roots.h"

#include "code/function.h"
#include "code/object.h"
#include "code/shapes.h"

#define ENTRY_CODE_SIZE 96
#define REGISTER_JUMP_LEN 2
#define INDIRECT_OPCODE 0xff

bool pf_is_process_root(const struct pf_region *region, uint64_t address)
{
	uint64_t entry = region->object ? pf_object_entry(region->object) : 0;

	return entry && address - region->bias - entry < ENTRY_CODE_SIZE;
}

/* The first of the next few instructions that moves the frame or transfers control. */
static bool first_deed(const struct pf_object *object, uint64_t *vaddr, int most,
		       struct pf_insn *ret)
{
	while (most-- > 0 && pf_insn_at(object, *vaddr, ret)) {
		*vaddr += ret->len;
		if (ret->effect != PF_EFFECT_NONE || ret->transfer != PF_TRANSFER_NONE)
			return true;
	}
	return false;
}

/* makecontext()'s is entered by a ret, and first loads RSP with the address of the next context. */
static bool resumes_next_context(struct pf_object *object, uint64_t vaddr)
{
	const struct pf_function *function = pf_function_at(object, vaddr);
	struct pf_insn insn;

	return function && vaddr - function->start <= 1 && first_deed(object, &vaddr, 2, &insn) &&
	       insn.effect == PF_EFFECT_RSP_OTHER;
}

/* Boost's follows the jump to the fibre's function: "jmp *%rbx; xor %rdi,%rdi; call _exit; hlt". */
static bool exits_after_jump(const struct pf_object *object, uint64_t vaddr)
{
	struct pf_insn insn;
	size_t len;
	const uint8_t *jump = pf_object_bytes(object, vaddr - REGISTER_JUMP_LEN, 1, &len);

	return len && *jump == INDIRECT_OPCODE &&
	       pf_insn_at(object, vaddr - REGISTER_JUMP_LEN, &insn) &&
	       insn.len == REGISTER_JUMP_LEN && insn.transfer == PF_TRANSFER_JUMP &&
	       insn.target.kind == PF_TARGET_INDIRECT && first_deed(object, &vaddr, 3, &insn) &&
	       insn.transfer == PF_TRANSFER_CALL && pf_insn_at(object, vaddr, &insn) &&
	       insn.transfer == PF_TRANSFER_TRAP;
}

bool pf_is_context_root(const struct pf_region *region, uint64_t address)
{
	return region->object && (resumes_next_context(region->object, address - region->bias) ||
				  exits_after_jump(region->object, address - region->bias));
}
