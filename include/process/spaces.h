/*
 * The address spaces of one recording's processes, over time.
 *
 * Changes are added in any order, and take effect when committed: by time, and in the order added
 * where times are equal. A file adds them all and commits once. A pipe commits as each round makes
 * a time certain, and forgets what no later sample can need. A recording without timestamps passes
 * each record's position as its time.
 *
 * Each thread reads through a view of its own. No pf_spaces_ call may overlap with a pf_view_ call,
 * except that changes may be added (not committed) by one thread meanwhile.
 */
#ifndef PF_PROCESS_SPACES_H
#define PF_PROCESS_SPACES_H

#include <stdbool.h>
#include <stdint.h>

#include "process/binaries.h"
#include "process/view.h"

/* Past this, or PF_MAX_PROCESS_MAPS, the recording is refused, with PF_ERR_LIMIT. */
#define PF_MAX_MAPS 4000000 /* changes and mappings held at once, in all processes */

/* An MMAP or MMAP2 record of a host process. */
struct pf_mapping {
	uint64_t start;
	uint64_t len;
	uint64_t pgoff;
	uint64_t inode; /* or 0 */
	bool executable;
	bool is_shared;
	struct pf_build_id build_id; /* of length 0 unless the record has one */
	const char *path;	     /* copied */
};

bool pf_mapping_is_anonymous(const struct pf_mapping *mapping);

struct pf_error *pf_spaces_create(struct pf_binaries *binaries, struct pf_spaces **ret);
void pf_spaces_destroy(struct pf_spaces *spaces);

struct pf_error *pf_spaces_add_map(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				   const struct pf_mapping *mapping);
/* Every FORK, COMM and EXIT record, those of threads too. The flags are misc bit 13. */
struct pf_error *pf_spaces_add_fork(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid, uint32_t ppid, bool synthesized);
struct pf_error *pf_spaces_add_comm(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid, const char *name, bool is_exec);
struct pf_error *pf_spaces_add_exit(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid);

/* Applies the changes no younger than `time`; UINT64_MAX for all. */
struct pf_error *pf_spaces_commit(struct pf_spaces *spaces, uint64_t time);

/* Whether any space, at any time that has been committed, has them. */
bool pf_spaces_have_late_files(const struct pf_spaces *spaces);

/* Frees exited processes and history older than `time`, which no view will ask about again. */
void pf_spaces_forget(struct pf_spaces *spaces, uint64_t time);

#endif
