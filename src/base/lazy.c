#include "base/lazy.h"

#include "base/fault.h"

/* Entered and left with the lock held. */
static void help_or_wait(struct pf_lazy *lazy)
{
	if (!lazy->untaken) {
		pthread_cond_wait(&lazy->changed, &lazy->lock);
		return;
	}

	size_t piece = --lazy->untaken;

	pthread_mutex_unlock(&lazy->lock);
	lazy->do_piece(lazy->context, piece);
	pf_fault_poll();
	pthread_mutex_lock(&lazy->lock);
	if (!--lazy->unfinished)
		pthread_cond_broadcast(&lazy->changed);
}

void pf_lazy_build(struct pf_lazy *lazy, void *owner, void (*build)(void *owner))
{
	pthread_mutex_lock(&lazy->lock);
	if (!lazy->has_builder) {
		lazy->has_builder = true;
		pthread_mutex_unlock(&lazy->lock);
		build(owner);
		pthread_mutex_lock(&lazy->lock);
		lazy->built = true;
		pthread_cond_broadcast(&lazy->changed);
	}
	while (!lazy->built)
		help_or_wait(lazy);
	pthread_mutex_unlock(&lazy->lock);
}

void pf_lazy_share(struct pf_lazy *lazy, size_t count,
		   void (*do_piece)(void *context, size_t piece), void *context)
{
	pthread_mutex_lock(&lazy->lock);
	lazy->do_piece = do_piece;
	lazy->context = context;
	lazy->untaken = lazy->unfinished = count;
	pthread_cond_broadcast(&lazy->changed);
	while (lazy->unfinished)
		help_or_wait(lazy);
	pthread_mutex_unlock(&lazy->lock);
}
