/* A part that is built once, when first needed. Other threads that need it wait. */
#ifndef PF_BASE_LAZY_H
#define PF_BASE_LAZY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct pf_lazy {
	atomic_bool built;
	pthread_mutex_t lock;
};

#define PF_LAZY_INITIALIZER ((struct pf_lazy){ .lock = PTHREAD_MUTEX_INITIALIZER })

static inline void pf_lazy_need(struct pf_lazy *lazy, void *owner, void (*build)(void *owner))
{
	if (atomic_load_explicit(&lazy->built, memory_order_acquire))
		return;
	pthread_mutex_lock(&lazy->lock);
	if (!lazy->built)
		build(owner);
	lazy->built = true;
	pthread_mutex_unlock(&lazy->lock);
}

#endif
