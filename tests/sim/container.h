/*
 * Writes records as perf record does: each waits in the ring buffer of its CPU, the buffers are
 * drained in turn while the others go on filling, and a marker ends each round. So with several
 * CPUs the output is out of time order, also across one round's end.
 */
#ifndef SIM_CONTAINER_H
#define SIM_CONTAINER_H

#include "header.h"

struct container;

/* The header must outlive the container, which reads its final state when it is closed. */
struct container *container_open(const struct header *header);
/* Append whole records to this. */
struct buffer *container_ring(struct container *container, unsigned cpu);
void container_drain_next(struct container *container);
void container_close(struct container *container);

#endif
