/*
 * Thunks against speculation (retpolines) jump by a call and a ret, which make and end no frame:
 *
 *	   call 2f
 *	1: pause; lfence; jmp 1b
 *	2: mov %rax,(%rsp)	in a return thunk: lea 8(%rsp),%rsp
 *	   ret
 *
 * So that call is a jump that pushes a word, and the ret after the mov is an indirect jump that
 * pops one.
 */
#ifndef PF_CODE_THUNK_H
#define PF_CODE_THUNK_H

#include "code/instruction.h"

#define PF_MIN_THUNK_SIZE 17
#define PF_MAX_THUNK_SIZE 32

enum pf_thunk {
	PF_THUNK_NONE,
	PF_THUNK_INDIRECT,
	PF_THUNK_RETURN,
};

/* The kind of thunk that a call to vaddr ends in, and the address of its ret. */
enum pf_thunk pf_thunk_ending_at(const struct pf_object *object, uint64_t vaddr, uint64_t *ret_ret);

/* Makes a thunk's call or ret the jump that it is. */
void pf_thunk_as_jump(struct pf_insn *insn);

/* Finds the first whole thunk in [start, end). clang gives its own no CFI. */
bool pf_thunk_find(const struct pf_object *object, uint64_t start, uint64_t end,
		   uint64_t *ret_start, uint64_t *ret_end);

#endif
