/* One thread's means of finding the stack that a sample is written with, and of making it a chain.
 */
#ifndef PF_RUN_RESOLVER_H
#define PF_RUN_RESOLVER_H

#include "perfdata/sample.h"
#include "run/batch.h"
#include "run/session.h"

/* Zeroed, it is ready. */
struct pf_resolver {
	struct pf_completer_scratch scratch;
	struct pf_backtrace backtrace;
	bool drops_dump;
};

void pf_resolver_deinit(struct pf_resolver *resolver);

/*
 * Fills in the result's stack as written and its resolution, as far as the options or its weight
 * call for them.
 */
struct pf_error *pf_resolver_plan(struct pf_resolver *resolver, struct pf_session *session,
				  const struct pf_batch *batch, const struct pf_record *record,
				  const struct pf_sample *sample, struct pf_sample_result *result);

/* If the plan is to drop the dump. `ip` is the first entry, unless it is 0. */
struct pf_error *pf_resolver_store(const struct pf_resolver *resolver,
				   const struct pf_session *session, struct pf_batch *batch,
				   struct pf_record *record, const struct pf_sample *sample,
				   uint64_t ip);

#endif
