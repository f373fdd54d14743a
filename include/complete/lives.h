/*
 * A life is one thread from its start or its exec to the next of either. Stacks are joined only
 * within one: a thread's id, like its stack, may be used again.
 */
#ifndef PF_COMPLETE_LIVES_H
#define PF_COMPLETE_LIVES_H

#include <stdint.h>

#include "base/error.h"

/* Zeroed, it is empty. */
struct pf_lives {
	struct pf_thread *threads;
};

void pf_lives_deinit(struct pf_lives *lives);

/* In any order. */
struct pf_error *pf_lives_add_start(struct pf_lives *lives, uint32_t tid, uint64_t time);

/* A number for the thread's life at that time; 0 if it has had too many since to tell. */
uint64_t pf_life_at(const struct pf_lives *lives, uint32_t tid, uint64_t time);

#endif
