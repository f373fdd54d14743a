/*
 * Carries stacks on past the end of their dumps.
 *
 * A frame is joined where other samples of the life have seen its junction, and inferred from the
 * code where none has. Between two training sets a completion depends on its sample alone.
 */
#ifndef PF_COMPLETE_COMPLETER_H
#define PF_COMPLETE_COMPLETER_H

#include "complete/span.h"

struct pf_completer {
	struct pf_slot_index slots;
	struct pf_memo cache;
	struct pf_memo links;
};

/* What was added to a backtrace. */
struct pf_completion {
	size_t joined;
	size_t inferred;
	float chance; /* that all have the right functions */
};

/* One thread's. Zeroed, it is ready. */
struct pf_completer_scratch {
	struct pf_span_search *search;
	uint64_t stamp;
	const struct pf_scope *scope;
};

void pf_completer_init(struct pf_completer *completer);
void pf_completer_deinit(struct pf_completer *completer);

/* Before the slot index is added to. No completion may be under way until that is done. */
void pf_completer_begin_training(struct pf_completer *completer);

/* NULL if memory is short. */
const struct pf_scope *pf_completer_scope(struct pf_completer *completer,
					  struct pf_completer_scratch *scratch,
					  const struct pf_space *space);

/* The return addresses from frame `first` on. Returns their number, which is below the count. */
size_t pf_sightings_of(const struct pf_backtrace *backtrace, size_t first, struct pf_sighting *ret);

struct pf_moment {
	const struct pf_space *space;
	uint64_t life;
	uint64_t time;
};

/* The backtrace ends as it did, unless it gets to a root. False if memory is short. */
bool pf_complete(struct pf_completer *completer, struct pf_completer_scratch *scratch,
		 const struct pf_moment *moment, struct pf_backtrace *backtrace,
		 struct pf_completion *ret);

#endif
