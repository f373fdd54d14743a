/* The inside of struct pf_spaces: what spaces.c writes and view.c reads. */
#ifndef PF_PROCESS_PROCESSES_H
#define PF_PROCESS_PROCESSES_H

#include <pthread.h>

#include "base/hash.h"
#include "process/binaries.h"
#include "process/history.h"
#include "process/image.h"

/* All that has run under one pid. */
struct pf_process {
	uint32_t pid;
	uint32_t other_threads; /* alive, besides the leader */
	bool leader_exited;
	uint64_t last_exit;
	struct pf_image *images; /* in time order; never empty */
	size_t image_count, image_capacity;
	struct pf_history history;	/* empty once it has ended */
	struct pf_process *prev, *next; /* among those with a past; else prev is NULL */
	UT_hash_handle hh;
};

struct pf_spaces {
	struct pf_binaries *binaries;
	struct pf_process *processes;
	struct pf_process *with_past; /* all that may have something to forget */
	struct pf_layout_pool pool;
	struct pf_layout_pool history_pool; /* apart, as it does not count towards the limits */
	pthread_mutex_t region_lock;
	size_t image_count;
	uint64_t generation; /* grows with every commit and forget */
	struct pf_change *pending;
	size_t pending_count, pending_capacity;
	uint64_t changes_added;
	bool has_late_files;
};

struct pf_process *pf_process_find(const struct pf_spaces *spaces, uint32_t pid);

/* The index of the image at `time`. The first also serves for all earlier times. */
size_t pf_process_image_at(const struct pf_process *process, uint64_t time);

#endif
