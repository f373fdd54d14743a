/* What the simulator must know about one instruction. Capstone decodes it; the product has Zydis.
 */
#ifndef SIM_INSTRUCTION_H
#define SIM_INSTRUCTION_H

#include <sys/user.h>

#include "space.h"

enum instruction_kind {
	INSTRUCTION_OTHER, /* also one that does not decode */
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,
	INSTRUCTION_CONDITIONAL_JUMP,
	INSTRUCTION_FUSIBLE, /* Intel retires it together with a conditional jump that follows */
	INSTRUCTION_REPEATED,
	INSTRUCTION_SYSCALL,
};

struct instruction {
	enum instruction_kind kind;
	unsigned length;
	uint64_t data_address; /* of its load or store, or 0 */
	bool stores;
	uint64_t pushed_to; /* if it loads from memory and also pushes; or 0 */
	bool makes_frame;   /* a call, but for a thunk's, whose return address is thrown away */
	bool loads_rsp;	    /* other than from RBP, or realigns it: it may switch stacks */
};

struct instruction instruction_at(struct space *space, const struct user_regs_struct *registers);
bool instruction_follows_call(struct space *space, uint64_t address);
/* The address of the first such instruction in that code, or 0. */
uint64_t instruction_first_loading_rsp(struct space *space, uint64_t start, uint64_t end);
/* Whether this is the trampoline that makecontext() leaves as a coroutine's return address. */
bool instruction_starts_context(struct space *space, uint64_t address);

#endif
