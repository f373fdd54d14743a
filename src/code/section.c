#include "code/section.h"

#include <string.h>

Elf_Scn *pf_section_find(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
		if (!gelf_getshdr(scn, ret) || ret->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, ret->sh_name);

		if (found && strcmp(found, name) == 0)
			return scn;
	}
	return NULL;
}
