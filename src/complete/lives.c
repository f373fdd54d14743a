#include "complete/lives.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/memo.h"

#define MAX_STARTS 12

struct pf_thread {
	uint32_t tid;
	uint32_t count;
	uint64_t starts[MAX_STARTS]; /* the latest first */
	UT_hash_handle hh;
};

void pf_lives_deinit(struct pf_lives *lives)
{
	PF_HASH_DESTROY(lives->threads, free);
}

static struct pf_thread *find(const struct pf_lives *lives, uint32_t tid)
{
	struct pf_thread *thread;

	HASH_FIND(hh, lives->threads, &tid, sizeof(tid), thread);
	return thread;
}

struct pf_error *pf_lives_add_start(struct pf_lives *lives, uint32_t tid, uint64_t time)
{
	struct pf_thread *thread = find(lives, tid);

	if (!thread) {
		thread = calloc(1, sizeof(*thread));
		if (!thread)
			return pf_error_no_memory();
		thread->tid = tid;
		HASH_ADD(hh, lives->threads, tid, sizeof(tid), thread);
	}
	if (!PF_HASH_ADDED(thread)) {
		free(thread);
		return pf_error_no_memory();
	}
	thread->count = PF_MIN(thread->count + 1, MAX_STARTS);
	for (size_t i = 0; i < thread->count; i++) {
		uint64_t earlier = PF_MIN(time, thread->starts[i]);

		thread->starts[i] = PF_MAX(time, thread->starts[i]);
		time = earlier;
	}
	return NULL;
}

uint64_t pf_life_at(const struct pf_lives *lives, uint32_t tid, uint64_t time)
{
	const struct pf_thread *thread = find(lives, tid);
	size_t at = 0;

	while (thread && at < MAX_STARTS && thread->starts[at] > time)
		at++;
	return at == MAX_STARTS
		       ? 0
		       : pf_hash_mix(pf_hash_mix(1, tid), thread ? thread->starts[at] : 0) | 1;
}
