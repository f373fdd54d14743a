/*
 * The binaries that one recording names. Each is looked for when a view first needs it, so the
 * header's build-ids and kernel release must be given before any view is asked for a space.
 *
 * A binary without a build-id may have been rebuilt since, and the header's build-id is of whatever
 * had the name when perf ended. Sampled IPs are instruction starts, so one in which many of them
 * fall inside instructions is rejected, and stays so. The outcome depends on the set of IPs noted
 * before each check, and not on their order.
 *
 * The pf_binary_ and pf_binaries_note_ calls may be made from any thread. No other call may
 * overlap with them, except pf_binaries_intern() on one thread.
 */
#ifndef PF_PROCESS_BINARIES_H
#define PF_PROCESS_BINARIES_H

#include <stddef.h>
#include <stdint.h>

#include "process/finder.h"
#include "process/kallsyms.h"
#include "process/space.h"

#define PF_MAX_BINARIES 1000000
#define PF_MAX_PATH_BYTES ((size_t)128 << 20) /* of them all */

struct pf_binaries;

struct pf_binary_info {
	size_t index;		     /* from 0, in the order first mapped */
	const char *path;	     /* as recorded */
	struct pf_build_id build_id; /* as recorded */
	struct pf_finding finding;
};

struct pf_error *pf_binaries_create(struct pf_finder *finder, struct pf_binaries **ret);
void pf_binaries_destroy(struct pf_binaries *binaries);
struct pf_finder *pf_binaries_finder(const struct pf_binaries *binaries);

/* An entry of the header's table, or a BUILD_ID record, for a host binary. Matched by path. */
struct pf_error *pf_binaries_add_build_id(struct pf_binaries *binaries, const char *path,
					  const struct pf_build_id *id);

/* For whoever reads the recording to fill in. */
struct pf_kernel *pf_binaries_kernel(struct pf_binaries *binaries);

/* When the recording was last written. */
void pf_binaries_set_time(struct pf_binaries *binaries, struct timespec time);
struct timespec pf_binaries_time(const struct pf_binaries *binaries);

/* The IP of a user-mode sample, of any event but ibs_fetch. A few thousand are plenty. */
void pf_binaries_note_ip(const struct pf_space *space, uint64_t ip);

/* Words of a sample, any of which may point into a file that its space does not list. */
void pf_binaries_note_words(const struct pf_space *space, const void *words, size_t count);

/* Rejects rebuilt binaries, and lists touched ones. Spaces got earlier are then stale. */
void pf_binaries_check(struct pf_binaries *binaries);

/* Never 0. Grows whenever a check or a build-id that came late has changed a binary. */
unsigned pf_binaries_epoch(const struct pf_binaries *binaries);

/* The one binary with this path, build-id (of length 0 if the mapping has none) and inode. */
struct pf_error *pf_binaries_intern(struct pf_binaries *binaries, const char *path,
				    const struct pf_build_id *id, uint64_t inode,
				    struct pf_mapper mapper, struct pf_binary **ret);

/* The last that was interned with this path, or NULL. */
struct pf_binary *pf_binaries_find(const struct pf_binaries *binaries, const char *path);

size_t pf_binaries_count(const struct pf_binaries *binaries);
const struct pf_binary *pf_binaries_at(const struct pf_binaries *binaries, size_t index);
const struct pf_binary_info *pf_binary_info(const struct pf_binary *binary);

/* By a word noted before the last check. */
bool pf_binary_is_touched(const struct pf_binary *binary);

/* Finds the binary on first use. NULL unless it is verified or unverified. */
struct pf_object *pf_binary_object(struct pf_binary *binary);

#endif
