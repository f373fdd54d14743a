/* A frame whose rule does not come from CFI. Its return address lies just below the CFA. */
#ifndef PF_CODE_PLAIN_FRAME_H
#define PF_CODE_PLAIN_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "code/register.h"

struct pf_plain_frame {
	bool is_root;
	enum pf_reg cfa_reg;
	int32_t cfa_offset;
	int32_t rbp_offset; /* from the CFA; 0 if RBP is the caller's */
};

#endif
