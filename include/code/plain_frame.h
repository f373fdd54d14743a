/* A frame whose rules do not come from CFI. They say nothing of registers but RBP. */
#ifndef PF_CODE_PLAIN_FRAME_H
#define PF_CODE_PLAIN_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "code/register.h"

#define PF_BASE_CFA PF_REG_COUNT

/* base + offset, or the word that is there. */
struct pf_locator {
	enum pf_reg base;
	int32_t offset;
	bool is_loaded;
};

struct pf_plain_frame {
	bool is_root;
	struct pf_locator cfa;
	struct pf_locator rip;
	struct pf_locator rbp;
};

/* With the return address just below the CFA. `rbp_offset` is from the CFA, or 0 if RBP is kept. */
static inline struct pf_plain_frame pf_usual_frame(enum pf_reg cfa_reg, int32_t cfa_offset,
						   int32_t rbp_offset)
{
	return (struct pf_plain_frame){
		.cfa = { cfa_reg, cfa_offset, false },
		.rip = { PF_BASE_CFA, -8, true },
		.rbp = { rbp_offset ? PF_BASE_CFA : PF_RBP, rbp_offset, rbp_offset != 0 },
	};
}

#endif
