#include "process/binaries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/hash.h"
#include "code/object.h"

/*
 * In the right binary almost no IP is inside an instruction (a jump over a lock prefix is one). In
 * a wrong one about two in three are, of those in code that moved.
 */
#define WITNESSES_KEPT 256
#define REBUILT_MIN_MISFITS 4
#define REBUILT_MIN_PERCENT 10

/* A recorded path, with the header's build-id for it. */
struct name {
	struct pf_build_id build_id;
	struct pf_binary *binaries;
	UT_hash_handle hh;
	char path[];
};

struct binary_key {
	const struct name *name;
	uint64_t inode;
	struct pf_build_id build_id; /* the mapping's own */
};

struct pf_binary {
	struct binary_key key;
	struct pf_binary_info info;
	struct pf_binaries *owner;
	struct pf_mapper mapper; /* the first, which in a server outlives those that it starts */
	struct pf_binary *next_of_name;
	atomic_bool searched; /* publishes info.finding */
	/* The distinct sampled vaddrs of lowest rank, sorted by it: a sample that has no order. */
	uint64_t *witnesses;
	size_t witness_count, witness_capacity;
	bool has_new_witness;
	atomic_bool has_noted_word;
	bool is_touched;
	UT_hash_handle hh;
};

struct pf_binaries {
	struct pf_finder *finder;
	pthread_mutex_t lock;
	struct name *names;
	struct pf_binary *by_key;
	struct pf_binary **items;
	size_t count, capacity;
	size_t path_bytes;
	unsigned epoch;
	struct pf_kernel kernel;
	struct timespec time;
};

struct pf_error *pf_binaries_create(struct pf_finder *finder, struct pf_binaries **ret)
{
	struct pf_binaries *binaries = calloc(1, sizeof(*binaries));

	if (!binaries)
		return pf_error_no_memory();
	binaries->finder = finder;
	binaries->epoch = 1;
	pthread_mutex_init(&binaries->lock, NULL);
	*ret = binaries;
	return NULL;
}

static void destroy_binary(struct pf_binary *binary)
{
	free(binary->witnesses);
	free(binary);
}

void pf_binaries_destroy(struct pf_binaries *binaries)
{
	if (!binaries)
		return;
	PF_HASH_DESTROY(binaries->by_key, destroy_binary);
	PF_HASH_DESTROY(binaries->names, free);
	pthread_mutex_destroy(&binaries->lock);
	free(binaries->items);
	free(binaries);
}

static struct pf_error *too_many(void)
{
	return pf_error_new(PF_ERR_LIMIT, "the recording names more than %d binaries",
			    PF_MAX_BINARIES);
}

static struct pf_error *intern_name(struct pf_binaries *binaries, const char *path,
				    struct name **ret)
{
	size_t len = strlen(path);

	HASH_FIND(hh, binaries->names, path, len, *ret);
	if (*ret)
		return NULL;
	if (HASH_COUNT(binaries->names) >= PF_MAX_BINARIES)
		return too_many();
	binaries->path_bytes += len;
	if (binaries->path_bytes > PF_MAX_PATH_BYTES)
		return pf_error_new(PF_ERR_LIMIT,
				    "the paths that the recording names take over %zu MiB",
				    PF_MAX_PATH_BYTES >> 20);
	struct name *name = calloc(1, sizeof(*name) + len + 1);
	if (!name)
		return pf_error_no_memory();
	memcpy(name->path, path, len + 1);
	HASH_ADD_KEYPTR(hh, binaries->names, name->path, len, name);
	if (!PF_HASH_ADDED(name)) {
		free(name);
		return pf_error_no_memory();
	}
	*ret = name;
	return NULL;
}

struct pf_error *pf_binaries_add_build_id(struct pf_binaries *binaries, const char *path,
					  const struct pf_build_id *id)
{
	static const struct pf_build_id none;
	struct name *name;
	struct pf_error *err = intern_name(binaries, path, &name);

	if (err || name->build_id.len || pf_build_id_equal(id, &none))
		return err;
	name->build_id = *id;
	/* In a pipe the id can come after the binary was found, which must then be done again. */
	for (struct pf_binary *binary = name->binaries; binary; binary = binary->next_of_name) {
		if (binary->key.build_id.len)
			continue;
		binary->info.build_id = *id;
		if (atomic_exchange(&binary->searched, false))
			binaries->epoch++;
	}
	return NULL;
}

struct pf_kernel *pf_binaries_kernel(struct pf_binaries *binaries)
{
	return &binaries->kernel;
}

struct timespec pf_binaries_time(const struct pf_binaries *binaries)
{
	return binaries->time;
}

void pf_binaries_set_time(struct pf_binaries *binaries, struct timespec time)
{
	binaries->time = time;
}

static struct pf_error *add_binary(struct pf_binaries *binaries, struct name *name,
				   const struct binary_key *key, struct pf_mapper mapper,
				   struct pf_binary **ret)
{
	if (binaries->count >= PF_MAX_BINARIES)
		return too_many();
	if (!PF_RESERVE(binaries->items, binaries->capacity, binaries->count + 1))
		return pf_error_no_memory();
	struct pf_binary *binary = calloc(1, sizeof(*binary));
	if (!binary)
		return pf_error_no_memory();
	memcpy(&binary->key, key, sizeof(*key));
	HASH_ADD(hh, binaries->by_key, key, sizeof(*key), binary);
	if (!PF_HASH_ADDED(binary)) {
		free(binary);
		return pf_error_no_memory();
	}
	binary->owner = binaries;
	binary->mapper = mapper;
	binary->info.index = binaries->count;
	binary->info.path = name->path;
	binary->info.build_id = key->build_id.len ? key->build_id : name->build_id;
	binary->next_of_name = name->binaries;
	name->binaries = binary;
	binaries->items[binaries->count++] = binary;
	*ret = binary;
	return NULL;
}

struct pf_error *pf_binaries_intern(struct pf_binaries *binaries, const char *path,
				    const struct pf_build_id *id, uint64_t inode,
				    struct pf_mapper mapper, struct pf_binary **ret)
{
	struct binary_key key;
	struct name *name;
	struct pf_error *err = intern_name(binaries, path, &name);

	if (err)
		return err;
	memset(&key, 0, sizeof(key)); /* the padding is hashed too */
	key.name = name;
	key.inode = inode;
	key.build_id = *id;
	HASH_FIND(hh, binaries->by_key, &key, sizeof(key), *ret);
	return *ret ? NULL : add_binary(binaries, name, &key, mapper, ret);
}

struct pf_binary *pf_binaries_find(const struct pf_binaries *binaries, const char *path)
{
	struct name *name;

	HASH_FIND(hh, binaries->names, path, strlen(path), name);
	return name ? name->binaries : NULL;
}

struct pf_finder *pf_binaries_finder(const struct pf_binaries *binaries)
{
	return binaries->finder;
}

size_t pf_binaries_count(const struct pf_binaries *binaries)
{
	return binaries->count;
}

const struct pf_binary *pf_binaries_at(const struct pf_binaries *binaries, size_t index)
{
	return binaries->items[index];
}

unsigned pf_binaries_epoch(const struct pf_binaries *binaries)
{
	return binaries->epoch;
}

const struct pf_binary_info *pf_binary_info(const struct pf_binary *binary)
{
	return &binary->info;
}

bool pf_binary_is_touched(const struct pf_binary *binary)
{
	return binary->is_touched;
}

struct pf_object *pf_binary_object(struct pf_binary *binary)
{
	struct pf_binaries *binaries = binary->owner;
	struct pf_binary_info *info = &binary->info;

	if (atomic_load(&binary->searched))
		return info->finding.object;
	pthread_mutex_lock(&binaries->lock);
	if (!atomic_load(&binary->searched)) {
		pf_finder_find(binaries->finder,
			       &(struct pf_wanted){ info->path, &info->build_id, binary->key.inode,
						    binaries->kernel.release, binaries->time,
						    binary->mapper },
			       &info->finding);
		atomic_store(&binary->searched, true);
	}
	pthread_mutex_unlock(&binaries->lock);
	return info->finding.object;
}

/* A bijection that scatters neighbours, so that the witnesses come from all over the binary. */
static uint64_t rank(uint64_t vaddr)
{
	return vaddr * UINT64_C(0x9e3779b97f4a7c15);
}

static void add_witness(struct pf_binary *binary, uint64_t vaddr)
{
	size_t at = binary->witness_count;

	while (at > 0 && rank(binary->witnesses[at - 1]) > rank(vaddr))
		at--;
	if (at == WITNESSES_KEPT || (at > 0 && binary->witnesses[at - 1] == vaddr))
		return;
	size_t count = PF_MIN(binary->witness_count + 1, WITNESSES_KEPT);
	if (!PF_RESERVE(binary->witnesses, binary->witness_capacity, count))
		return;
	memmove(binary->witnesses + at + 1, binary->witnesses + at,
		(count - 1 - at) * sizeof(vaddr));
	binary->witnesses[at] = vaddr;
	binary->witness_count = count;
	binary->has_new_witness = true;
}

static bool may_be_rebuilt(const struct pf_finding *finding)
{
	return finding->object &&
	       (finding->status == PF_BINARY_UNVERIFIED || finding->has_other_inode);
}

void pf_binaries_note_ip(const struct pf_space *space, uint64_t ip)
{
	const struct pf_region *region = pf_space_find(space, ip);

	if (!region || !region->object || !may_be_rebuilt(&region->binary->info.finding))
		return;
	pthread_mutex_lock(&region->binary->owner->lock);
	add_witness(region->binary, ip - region->bias);
	pthread_mutex_unlock(&region->binary->owner->lock);
}

void pf_binaries_note_words(const struct pf_space *space, const void *words, size_t count)
{
	for (size_t i = 0; space->has_late_files && i < count; i++) {
		uint64_t word = pf_load_u64((const uint8_t *)words + i * sizeof(word));
		const struct pf_region *region =
			pf_space_may_hold(space, word) ? pf_space_find(space, word) : NULL;

		if (region && region->binary)
			region->binary->has_noted_word = true;
	}
}

static bool reject_if_rebuilt(struct pf_binary *binary)
{
	struct pf_finding *finding = &binary->info.finding;
	size_t decoded = 0;
	size_t misfits = 0;

	for (size_t i = 0; i < binary->witness_count; i++) {
		enum pf_boundary boundary =
			pf_object_boundary(finding->object, binary->witnesses[i]);

		decoded += boundary != PF_BOUNDARY_UNKNOWN;
		misfits += boundary == PF_BOUNDARY_INSIDE;
	}
	if (misfits < REBUILT_MIN_MISFITS || misfits * 100 < decoded * REBUILT_MIN_PERCENT)
		return false;
	finding->status = PF_BINARY_REBUILT;
	finding->object = NULL;
	snprintf(finding->detail, sizeof(finding->detail),
		 "%zu of %zu sampled addresses fall inside instructions", misfits, decoded);
	return true;
}

void pf_binaries_check(struct pf_binaries *binaries)
{
	for (size_t i = 0; i < binaries->count; i++) {
		struct pf_binary *binary = binaries->items[i];

		if (binary->has_new_witness && may_be_rebuilt(&binary->info.finding))
			binaries->epoch += reject_if_rebuilt(binary);
		binary->has_new_witness = false;
		binaries->epoch += binary->is_touched != binary->has_noted_word;
		binary->is_touched = binary->has_noted_word;
	}
}
