/*
 * MiniDebugInfo is an ELF file of symbols, packed with xz or lzma into the section .gnu_debugdata.
 * Its size is known only by unpacking it: no header or index is believed.
 */
#ifndef PF_CODE_MINI_DEBUG_INFO_H
#define PF_CODE_MINI_DEBUG_INFO_H

#include <libelf.h>

/* Unpacked, and with its own compressed sections unpacked too. It also bounds the dictionary. */
#define PF_MAX_MINI_DEBUG_INFO ((size_t)256 << 20)

struct pf_mini_debug_info {
	Elf *elf; /* NULL if it is damaged or too large */
	char *image;
};

void pf_mini_debug_info_init(const Elf_Data *packed, struct pf_mini_debug_info *ret);
void pf_mini_debug_info_deinit(struct pf_mini_debug_info *mini);

#endif
