/* The terms of a score. Each has a file of its name in this layer. */
#ifndef PF_MODEL_TERMS_H
#define PF_MODEL_TERMS_H

enum pf_term_of_score {
	PF_TERM_CALLS,
	PF_TERM_PATHS,
	PF_TERM_SLOTS,
	PF_TERM_REGISTERS,
	PF_TERM_ADDRESS,
	PF_TERM_COUNT,
};

static inline const char *pf_term_name(enum pf_term_of_score term)
{
	static const char *const names[PF_TERM_COUNT] = { "calls", "paths", "slots", "registers",
							  "address" };

	return names[term];
}

#endif
