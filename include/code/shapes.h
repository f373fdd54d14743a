/*
 * Zydis's answers, remembered. All that matters of an instruction but an address follows from its
 * head, the bytes before any displacement or immediate, and a few thousand heads make up nearly all
 * code. A hit costs a tenth of decoding.
 */
#ifndef PF_CODE_SHAPES_H
#define PF_CODE_SHAPES_H

#include "code/instruction.h"

/* As pf_insn_decode(). */
bool pf_shapes_decode(const uint8_t *code, size_t len, uint64_t vaddr, struct pf_insn *ret);

bool pf_insn_at(const struct pf_object *object, uint64_t vaddr, struct pf_insn *ret);

/* By a lea; or at a fixed address, by an immediate, which ends its instruction. 0 if none. */
uint64_t pf_insn_address_taken(const struct pf_object *object, uint64_t vaddr,
			       const struct pf_insn *insn);

#endif
