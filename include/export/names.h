/* What a profile's frames are called. Once the run is over, and by one thread. */
#ifndef PF_EXPORT_NAMES_H
#define PF_EXPORT_NAMES_H

#include "code/lines.h"
#include "code/symbols.h"
#include "report/profile.h"

struct pf_namer {
	struct pf_symbols *symbols;
	const char *symfs; /* or NULL */
	struct pf_memo names;
	struct pf_memo sources;
	struct pf_memo jit_maps;
};

/* Innermost first. Every function is named, readably; that name and the file's are interned. */
struct pf_frame_names {
	struct pf_key key;
	size_t count;
	struct pf_source_line lines[];
};

void pf_namer_init(struct pf_symbols *symbols, const char *symfs, struct pf_namer *ret);
void pf_namer_deinit(struct pf_namer *namer);

/* Without `reads_dwarf` there is one line, with a function alone. NULL if memory is short. */
const struct pf_frame_names *pf_namer_name(struct pf_namer *namer,
					   const struct pf_profile_frame *frame, bool reads_dwarf);

#endif
