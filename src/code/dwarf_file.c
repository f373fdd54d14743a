#include "code/dwarf_file.h"

#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "base/fault.h"
#include "code/section.h"

static bool unpack_section(Elf *elf, const char *kind)
{
	char name[32];
	GElf_Shdr header;

	snprintf(name, sizeof(name), ".debug_%s", kind);

	Elf_Scn *scn = pf_section_find(elf, name, &header);

	if (scn)
		return elf_compress(scn, 0, 0) > 0;
	snprintf(name, sizeof(name), ".zdebug_%s", kind);
	return elf_compress_gnu(pf_section_find(elf, name, &header), 0, 0) > 0;
}

/* Those that frames and source lines are read from. True if any was still packed. */
static bool unpack_sections(Elf *elf)
{
	static const char *const kinds[] = { "frame", "info", "abbrev", "line",	       "line_str",
					     "str",   "addr", "ranges", "str_offsets", "rnglists" };
	bool any = false;

	for (size_t i = 0; i < PF_ARRAY_SIZE(kinds) && !pf_fault_is_noted(); i++)
		any |= unpack_section(elf, kinds[i]);
	return any;
}

Dwarf *pf_dwarf_begin(Elf *elf)
{
	unpack_sections(elf);
	return pf_fault_is_noted() ? NULL : dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

void pf_dwarf_open_shared(Dwarf *dwarf)
{
	Dwarf *shared = dwarf_getalt(dwarf);

	/* libdw has tried first, and what is sound can have failed in one way only. */
	if (shared && unpack_sections(dwarf_getelf(shared)))
		errno = ENOMEM;
	pf_fault_poll();
}
