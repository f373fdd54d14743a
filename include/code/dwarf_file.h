/*
 * libdw leaves out a compressed section that it has no memory to unpack, and then overwrites errno.
 * These open a file so that the shortage is noted (base/fault.h).
 */
#ifndef PF_CODE_DWARF_FILE_H
#define PF_CODE_DWARF_FILE_H

#include <elfutils/libdw.h>

/* NULL if it has no DWARF. The result is for dwarf_end(). */
Dwarf *pf_dwarf_begin(Elf *elf);

/* The file that dwz moved the shared parts to, which libdw would open on first use. */
void pf_dwarf_open_shared(Dwarf *dwarf);

#endif
