#include "code/register.h"

const char *pf_reg_name(enum pf_reg reg)
{
	static const char *const names[PF_REG_COUNT] = {
		"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
		"r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip",
	};

	return names[reg];
}
