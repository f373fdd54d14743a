/* What a profile's frames are called. Once the run is over, and by one thread. */
#ifndef PF_EXPORT_NAMES_H
#define PF_EXPORT_NAMES_H

#include "code/lines.h"
#include "code/symbols.h"
#include "process/kallsyms.h"
#include "report/profile.h"

struct pf_name_sources {
	const char *symfs; /* or NULL */
	const char *const *cache_dirs;
	const struct pf_kernel *kernel;
};

struct pf_namer {
	struct pf_symbols *symbols;
	struct pf_name_sources places;
	bool has_read_kallsyms;
	struct pf_kallsyms kallsyms;
	/* The first binary whose debug information could not all be read, and why; or NULL. */
	const struct pf_binary *unread;
	const char *why_unread;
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

void pf_namer_init(struct pf_symbols *symbols, struct pf_name_sources places, struct pf_namer *ret);
void pf_namer_deinit(struct pf_namer *namer);

/* Without `reads_dwarf` there is one line, with a function alone. NULL if memory is short. */
const struct pf_frame_names *pf_namer_name(struct pf_namer *namer,
					   const struct pf_profile_frame *frame, bool reads_dwarf);

#endif
