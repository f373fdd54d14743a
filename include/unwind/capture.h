/* What an unwinder starts from: user registers, and the stack bytes from RSP upwards. */
#ifndef PF_UNWIND_CAPTURE_H
#define PF_UNWIND_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "code/register.h"

#define PF_WORD 8
#define PF_DUMP_MAX 65536

struct pf_registers {
	uint64_t value[PF_REG_COUNT];
	uint32_t known; /* PF_REG_BIT()s */
};

static inline bool pf_has_reg(const struct pf_registers *regs, enum pf_reg reg)
{
	return regs->known & PF_REG_BIT(reg);
}

static inline void pf_set_reg(struct pf_registers *regs, enum pf_reg reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= PF_REG_BIT(reg);
}

struct pf_capture {
	struct pf_registers regs;
	const uint8_t *dump;
	uint32_t dump_len; /* dyn_size: the bytes that are stack */
	/* size: the bytes that the record holds; dump_len <= it < PF_DUMP_MAX */
	uint32_t dump_room;
};

static inline bool pf_capture_can_unwind(const struct pf_capture *capture)
{
	return capture->dump_len >= PF_WORD && pf_has_reg(&capture->regs, PF_RIP) &&
	       pf_has_reg(&capture->regs, PF_RSP);
}

static inline bool pf_capture_read(const struct pf_capture *capture, uint64_t address,
				   uint64_t *ret)
{
	uint64_t offset = address - capture->regs.value[PF_RSP];

	if (capture->dump_len < PF_WORD || offset > capture->dump_len - PF_WORD)
		return false;
	*ret = pf_load_u64(capture->dump + offset);
	return true;
}

#endif
