/* A part that is built once, when first needed. Other threads that need it help, or wait. */
#ifndef PF_BASE_LAZY_H
#define PF_BASE_LAZY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct pf_lazy {
	atomic_bool built;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_builder;

	/* The work that the builder has shared out. */
	void (*do_piece)(void *context, size_t piece);
	void *context;
	size_t untaken;
	size_t unfinished;
};

#define PF_LAZY_INITIALIZER                                                                        \
	((struct pf_lazy){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER })

void pf_lazy_build(struct pf_lazy *lazy, void *owner, void (*build)(void *owner));

static inline void pf_lazy_need(struct pf_lazy *lazy, void *owner, void (*build)(void *owner))
{
	if (!atomic_load_explicit(&lazy->built, memory_order_acquire))
		pf_lazy_build(lazy, owner, build);
}

/* From `build`: returns when all are done, in any order and thread. A piece may take no lock. */
void pf_lazy_share(struct pf_lazy *lazy, size_t count,
		   void (*do_piece)(void *context, size_t piece), void *context);

#endif
