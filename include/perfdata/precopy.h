/*
 * Copies the input to the output on a thread of its own, while the first pass leaves the disk idle.
 * Where it has got to, only the records that change need writing.
 *
 * It is only ever a head start: on any fault it stops, and the writer meets the fault itself.
 */
#ifndef PF_PERFDATA_PRECOPY_H
#define PF_PERFDATA_PRECOPY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it has copied nothing. */
struct pf_precopy {
	int from;
	int to;
	uint64_t copied;
	bool running;
	atomic_bool stop;
	pthread_t thread;
};

void pf_precopy_start(struct pf_precopy *precopy, int from, int to);

/* Returns how many bytes were copied. May be called again. */
uint64_t pf_precopy_stop(struct pf_precopy *precopy);

#endif
