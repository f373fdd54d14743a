#include "perfdata/precopy.h"

#include <unistd.h>

#include "perfdata/format.h"

#define STEP (2 * PF_MIB)

/* A file system that can share blocks does so here, and is soon done. */
static void *copy(void *argument)
{
	struct pf_precopy *precopy = argument;

	while (!atomic_load(&precopy->stop)) {
		off64_t from = (off64_t)precopy->copied;
		off64_t to = from;
		ssize_t done = copy_file_range(precopy->from, &from, precopy->to, &to, STEP, 0);

		if (done <= 0)
			break;
		precopy->copied += (uint64_t)done;
	}
	return NULL;
}

void pf_precopy_start(struct pf_precopy *precopy, int from, int to)
{
	precopy->from = from;
	precopy->to = to;
	precopy->running = pthread_create(&precopy->thread, NULL, copy, precopy) == 0;
}

uint64_t pf_precopy_stop(struct pf_precopy *precopy)
{
	if (precopy->running) {
		atomic_store(&precopy->stop, true);
		pthread_join(precopy->thread, NULL);
		precopy->running = false;
	}
	return precopy->copied;
}
