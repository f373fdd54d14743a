/* ELF sections by name. */
#ifndef PF_CODE_SECTION_H
#define PF_CODE_SECTION_H

#include <gelf.h>

/* The first of that name with contents, or NULL. libelf fills caches, so one thread at a time. */
Elf_Scn *pf_section_find(Elf *elf, const char *name, GElf_Shdr *ret);

#endif
