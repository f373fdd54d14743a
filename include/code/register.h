/* The x86-64 registers, in DWARF's numbering (not perf's, nor the instruction encoding's). */
#ifndef PF_CODE_REGISTER_H
#define PF_CODE_REGISTER_H

#include <stdint.h>

enum pf_reg {
	PF_RAX,
	PF_RDX,
	PF_RCX,
	PF_RBX,
	PF_RSI,
	PF_RDI,
	PF_RBP,
	PF_RSP,
	PF_R8,
	PF_R9,
	PF_R10,
	PF_R11,
	PF_R12,
	PF_R13,
	PF_R14,
	PF_R15,
	PF_RIP,
	PF_REG_COUNT,
};

#define PF_REG_BIT(reg) (UINT32_C(1) << (reg))
#define PF_CALLEE_SAVED                                                                            \
	(PF_REG_BIT(PF_RBX) | PF_REG_BIT(PF_RBP) | PF_REG_BIT(PF_R12) | PF_REG_BIT(PF_R13) |       \
	 PF_REG_BIT(PF_R14) | PF_REG_BIT(PF_R15))

/* "rax" and so on. */
const char *pf_reg_name(enum pf_reg reg);

#endif
