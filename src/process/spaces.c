#include "process/spaces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/array.h"
#include "base/memo.h"
#include "process/processes.h"

#define PENDING_SLACK 16384

enum change_kind {
	MAP_CODE,
	MAP_DATA,
	FORK,
	EXEC,
	NAME,
	THREAD_START,
	THREAD_EXIT,
	LEADER_EXIT,
};

struct pf_change {
	uint64_t time;
	uint64_t order;
	uint32_t pid;
	enum change_kind kind;
	uint64_t path_hash;
	union {
		struct pf_piece piece;
		uint32_t ppid;
		char comm[PF_COMM_SIZE];
	};
};

struct pf_error *pf_spaces_create(struct pf_binaries *binaries, struct pf_spaces **ret)
{
	struct pf_spaces *spaces = calloc(1, sizeof(*spaces));

	if (!spaces)
		return pf_error_no_memory();
	spaces->binaries = binaries;
	pthread_mutex_init(&spaces->region_lock, NULL);
	*ret = spaces;
	return NULL;
}

static void drop_first_images(struct pf_spaces *spaces, struct pf_process *process, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		pf_image_deinit(&spaces->pool, &process->images[i]);
	spaces->image_count -= count;
	process->image_count -= count;
	memmove(process->images, process->images + count,
		process->image_count * sizeof(*process->images));
}

static void destroy_process(struct pf_process *process)
{
	free(process->images);
	free(process);
}

void pf_spaces_destroy(struct pf_spaces *spaces)
{
	if (!spaces)
		return;
	for (struct pf_process *process = spaces->processes; process; process = process->hh.next) {
		drop_first_images(spaces, process, process->image_count);
		pf_history_deinit(&spaces->history_pool, &process->history);
	}
	PF_HASH_DESTROY(spaces->processes, destroy_process);
	pthread_mutex_destroy(&spaces->region_lock);
	free(spaces->pending);
	free(spaces);
}

static struct pf_error *too_many(void)
{
	return pf_error_new(PF_ERR_LIMIT,
			    "the recording has more than %d mappings and process events; "
			    "record it in pieces, with --switch-output",
			    PF_MAX_MAPS);
}

static struct pf_error *queue(struct pf_spaces *spaces, struct pf_change change)
{
	if (spaces->pending_count >= PF_MAX_MAPS)
		return too_many();
	if (!PF_RESERVE(spaces->pending, spaces->pending_capacity, spaces->pending_count + 1))
		return pf_error_no_memory();
	change.order = spaces->changes_added++;
	spaces->pending[spaces->pending_count++] = change;
	return NULL;
}

bool pf_mapping_is_anonymous(const struct pf_mapping *mapping)
{
	static const char *const prefixes[] = { "[",	     "//anon",
						"/dev/zero", "/anon_hugepage",
						"/SYSV",     "anon_inode:" };
	const char *path = mapping->path;

	if (mapping->build_id.len || strcmp(path, "[vdso]") == 0)
		return false;
	for (size_t i = 0; i < PF_ARRAY_SIZE(prefixes); i++) {
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	}
	/* A loader maps a file privately. A JIT shares a nameless one, to write it elsewhere. */
	return !path[0] || (mapping->is_shared && pf_path_is_deleted(path));
}

static uint64_t hash_of(const char *path)
{
	uint64_t hash = 0;

	while (*path)
		hash = pf_hash_mix(hash, (uint8_t)*path++);
	return hash;
}

struct pf_error *pf_spaces_add_map(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				   const struct pf_mapping *mapping)
{
	struct pf_change change = {
		.time = time,
		.pid = pid,
		.kind = mapping->executable ? MAP_CODE : MAP_DATA,
		.piece = { .start = mapping->start, .end = mapping->start + mapping->len },
	};
	bool anonymous = pf_mapping_is_anonymous(mapping);

	/* Anonymous data is malloc's churn, or JIT code that is writable for a moment. */
	if (change.piece.end <= change.piece.start || (anonymous && !mapping->executable))
		return NULL;
	if (mapping->executable && !anonymous) {
		struct pf_error *err = pf_binaries_intern(
			spaces->binaries, mapping->path, &mapping->build_id, mapping->inode,
			(struct pf_mapper){ pid, change.piece.start, change.piece.end },
			&change.piece.binary);
		if (err)
			return err;
		/* Some kernels give the vdso's address as its offset. */
		change.piece.pgoff = strcmp(mapping->path, "[vdso]") == 0 ? 0 : mapping->pgoff;
	}
	if (!mapping->executable)
		change.piece.binary = pf_binaries_find(spaces->binaries, mapping->path);
	change.path_hash = hash_of(mapping->path);
	return queue(spaces, change);
}

struct pf_error *pf_spaces_add_fork(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid, uint32_t ppid, bool synthesized)
{
	if (pid != tid)
		return queue(spaces,
			     (struct pf_change){ .time = time, .pid = pid, .kind = THREAD_START });
	/* A process that was already running gets its own maps. Old perf marks it by time 0 only.
	 */
	if (synthesized || time == 0 || pid == ppid)
		return NULL;
	return queue(spaces,
		     (struct pf_change){ .time = time, .pid = pid, .kind = FORK, .ppid = ppid });
}

struct pf_error *pf_spaces_add_comm(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid, const char *name, bool is_exec)
{
	struct pf_change change = { .time = time, .pid = pid, .kind = is_exec ? EXEC : NAME };

	if (!is_exec && pid != tid)
		return NULL;
	snprintf(change.comm, sizeof(change.comm), "%s", name);
	return queue(spaces, change);
}

struct pf_error *pf_spaces_add_exit(struct pf_spaces *spaces, uint64_t time, uint32_t pid,
				    uint32_t tid)
{
	return queue(spaces, (struct pf_change){ .time = time,
						 .pid = pid,
						 .kind = pid == tid ? LEADER_EXIT : THREAD_EXIT });
}

struct pf_process *pf_process_find(const struct pf_spaces *spaces, uint32_t pid)
{
	struct pf_process *process;

	HASH_FIND(hh, spaces->processes, &pid, sizeof(pid), process);
	return process;
}

size_t pf_process_image_at(const struct pf_process *process, uint64_t time)
{
	return PF_COUNT_UP_TO(process->images + 1, process->image_count - 1, since, time);
}

static struct pf_image *last_image(const struct pf_process *process)
{
	return &process->images[process->image_count - 1];
}

/* Most processes have two images, a fork's and an exec's, and there can be very many. */
static bool reserve_image(struct pf_process *process)
{
	if (process->image_count < process->image_capacity)
		return true;
	size_t capacity = PF_MAX(2 * process->image_capacity, 2);
	struct pf_image *images = reallocarray(process->images, capacity, sizeof(*images));
	if (!images)
		return false;
	process->images = images;
	process->image_capacity = capacity;
	return true;
}

static struct pf_process *add_process(struct pf_spaces *spaces, uint32_t pid)
{
	struct pf_process *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->pid = pid;
	if (reserve_image(process))
		HASH_ADD(hh, spaces->processes, pid, sizeof(pid), process);
	if (PF_HASH_ADDED(process))
		return process;
	destroy_process(process);
	return NULL;
}

static bool start_image(struct pf_spaces *spaces, struct pf_process *process,
			const struct pf_change *change)
{
	const struct pf_process *parent =
		change->kind == FORK ? pf_process_find(spaces, change->ppid) : NULL;
	uint64_t since = change->time;

	if (!reserve_image(process))
		return false;
	if (process->image_count)
		since = PF_MAX(since, last_image(process)->since);
	pf_image_init(&spaces->pool, since, parent ? last_image(parent) : NULL,
		      &process->images[process->image_count]);
	if (change->kind == FORK) {
		pf_history_deinit(&spaces->history_pool, &process->history);
		process->history = pf_history_share(parent ? &parent->history : NULL);
	}
	process->history.execs += change->kind == EXEC;
	process->image_count++;
	spaces->image_count++;
	process->other_threads = 0;
	process->leader_exited = false;
	return true;
}

/* Data that lies below all other mappings of its file changes the past of that file's code. */
static struct pf_error *map(struct pf_spaces *spaces, struct pf_process *process,
			    const struct pf_change *change)
{
	struct pf_image *image = last_image(process);
	struct pf_piece piece = change->piece;
	struct pf_error *err = NULL;

	if ((piece.binary || change->kind == MAP_DATA) &&
	    !pf_history_add(&spaces->history_pool, &process->history, change->path_hash, &piece))
		return pf_error_no_memory();

	const struct pf_piece *known =
		change->kind == MAP_DATA && piece.binary && piece.past.lowest == piece.start
			? pf_layout_find(pf_image_layout(image, image->step_count), piece.binary)
			: NULL;

	if (known) {
		struct pf_piece code = *known;

		code.past.lowest = piece.start;
		code.past.is_lowest_old = false;
		err = pf_image_map(&spaces->pool, image, change->time, &code, true);
	}
	if (!err)
		err = pf_image_map(&spaces->pool, image, change->time, &piece,
				   change->kind == MAP_CODE);
	spaces->has_late_files |= image->files_mapped > PF_EARLY_FILES;
	return err;
}

bool pf_spaces_have_late_files(const struct pf_spaces *spaces)
{
	return spaces->has_late_files;
}

/* The leader may exit long before its threads do. */
static bool has_ended(const struct pf_process *process)
{
	return process->leader_exited && !process->other_threads;
}

static struct pf_error *apply(struct pf_spaces *spaces, const struct pf_change *change)
{
	struct pf_process *process = pf_process_find(spaces, change->pid);
	bool is_exit = change->kind == THREAD_EXIT || change->kind == LEADER_EXIT;

	if (!process && is_exit)
		return NULL;
	if (spaces->pool.held + spaces->image_count > PF_MAX_MAPS)
		return too_many();
	bool needs_image = !process || change->kind == FORK || change->kind == EXEC;
	if (!process)
		process = add_process(spaces, change->pid);
	if (!process || (needs_image && !start_image(spaces, process, change)))
		return pf_error_no_memory();
	if (!process->prev)
		DL_APPEND(spaces->with_past, process);

	struct pf_image *image = last_image(process);
	switch (change->kind) {
	case MAP_CODE:
	case MAP_DATA:
		return map(spaces, process, change);
	case EXEC:
	case NAME:
		/* The first name stays, or a sample's would depend on how far a pipe was read. */
		if (!image->comm[0])
			memcpy(image->comm, change->comm, sizeof(image->comm));
		break;
	case THREAD_START:
		process->other_threads++;
		break;
	case THREAD_EXIT:
		process->other_threads -= process->other_threads > 0;
		process->last_exit = change->time;
		break;
	case LEADER_EXIT:
		process->leader_exited = true;
		process->last_exit = change->time;
		break;
	case FORK:
		break;
	}
	if (is_exit && has_ended(process))
		pf_history_deinit(&spaces->history_pool, &process->history);
	return NULL;
}

static int youngest_first(const void *left, const void *right)
{
	const struct pf_change *a = left;
	const struct pf_change *b = right;

	return a->time != b->time ? PF_COMPARE(b->time, a->time) : PF_COMPARE(b->order, a->order);
}

/* A file's changes all wait at once, and should not be held beside all that they turn into. */
static void shrink_pending(struct pf_spaces *spaces)
{
	size_t capacity = spaces->pending_count + 1;

	if (spaces->pending_capacity < capacity + PENDING_SLACK)
		return;
	struct pf_change *pending = reallocarray(spaces->pending, capacity, sizeof(*pending));
	if (!pending)
		return;
	spaces->pending = pending;
	spaces->pending_capacity = capacity;
}

struct pf_error *pf_spaces_commit(struct pf_spaces *spaces, uint64_t time)
{
	struct pf_error *err = NULL;

	spaces->generation++;
	pf_array_sort(spaces->pending, spaces->pending_count, sizeof(*spaces->pending),
		      youngest_first);
	while (!err && spaces->pending_count &&
	       spaces->pending[spaces->pending_count - 1].time <= time) {
		err = apply(spaces, &spaces->pending[--spaces->pending_count]);
		shrink_pending(spaces);
	}
	return err;
}

static void forget_past(struct pf_spaces *spaces, struct pf_process *process, uint64_t time)
{
	bool is_gone = has_ended(process) && process->last_exit < time;

	drop_first_images(spaces, process,
			  is_gone ? process->image_count : pf_process_image_at(process, time));
	if (!is_gone) {
		pf_image_forget(&spaces->pool, &process->images[0], time);
		if (has_ended(process) || process->image_count > 1 || process->images[0].step_count)
			return;
	}
	DL_DELETE(spaces->with_past, process);
	process->prev = NULL;
	if (is_gone) {
		pf_history_deinit(&spaces->history_pool, &process->history);
		HASH_DEL(spaces->processes, process);
		destroy_process(process);
	}
}

void pf_spaces_forget(struct pf_spaces *spaces, uint64_t time)
{
	struct pf_process *process;
	struct pf_process *next;

	spaces->generation++;
	DL_FOREACH_SAFE(spaces->with_past, process, next)
	forget_past(spaces, process, time);
}
