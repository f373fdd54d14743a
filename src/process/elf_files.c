#include "process/elf_files.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/hash.h"
#include "code/object.h"

/* Read, not mapped: perf inject --jit makes more tiny objects than a process may have mappings. */
#define SMALL_FILE 8192

struct identity {
	uint64_t device, inode, size, seconds, nanoseconds;
};

struct pf_elf_entry {
	struct identity identity;
	struct pf_elf_file file;
	UT_hash_handle hh;
};

static struct identity identity_of(const struct stat *status)
{
	return (struct identity){ status->st_dev, status->st_ino, (uint64_t)status->st_size,
				  (uint64_t)status->st_mtim.tv_sec,
				  (uint64_t)status->st_mtim.tv_nsec };
}

static void explain(const char *cause, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	snprintf(ret_why, PF_FINDING_DETAIL_SIZE, "%s", cause);
}

static void explain_errno(int os_errno, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	char text[PF_FINDING_DETAIL_SIZE];
	bool absent = os_errno == ENOENT || os_errno == ENOTDIR || os_errno == ENAMETOOLONG;

	explain(absent ? "" : strerror_r(os_errno, text, sizeof(text)), ret_why);
}

/* The files of /proc claim to be regular and empty, so the size rules them out. */
static bool may_be_elf(const struct stat *status, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	if (!S_ISREG(status->st_mode))
		explain("not a regular file", ret_why);
	else if (status->st_size < (off_t)sizeof(Elf64_Ehdr))
		explain("not an ELF file", ret_why);
	else
		return true;
	return false;
}

static bool examine(const char *path, struct stat *ret, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	pf_fault_poll();
	if (stat(path, ret) == 0)
		return may_be_elf(ret, ret_why);
	explain_errno(errno, ret_why);
	return false;
}

static struct pf_object *load(int fd, off_t size, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	struct pf_object *object = NULL;
	uint8_t image[SMALL_FILE];
	struct pf_error *err;

	if (size <= SMALL_FILE && read(fd, image, (size_t)size) == size)
		err = pf_object_from_memory(image, (size_t)size, &object);
	else
		err = pf_object_open(fd, &object);
	if (!err)
		return object;
	explain(err->message, ret_why);
	pf_error_destroy(err);
	return NULL;
}

struct pf_object *pf_elf_open(const char *path, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	struct pf_object *object = NULL;
	struct stat status;

	if (!examine(path, &status, ret_why))
		return NULL;
	/* The name may have come to mean something else since it was examined. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) != 0)
		explain_errno(errno, ret_why);
	else if (may_be_elf(&status, ret_why))
		object = load(fd, status.st_size, ret_why);
	if (fd >= 0)
		close(fd);
	if (object)
		pf_object_set_path(object, path);
	return object;
}

static void destroy_entry(struct pf_elf_entry *entry)
{
	if (entry->file.object)
		pf_object_destroy(entry->file.object);
	free(entry->file.path);
	free(entry);
}

void pf_elf_files_deinit(struct pf_elf_files *files)
{
	PF_HASH_DESTROY(files->entries, destroy_entry);
}

static struct pf_elf_file *add_file(struct pf_elf_files *files, const struct identity *identity,
				    const char *path, char ret_why[PF_FINDING_DETAIL_SIZE])
{
	struct pf_elf_entry *entry = calloc(1, sizeof(*entry));

	explain("out of memory", ret_why);
	if (!entry)
		return NULL;
	entry->identity = *identity;
	entry->file.inode = identity->inode;
	entry->file.modified =
		(struct timespec){ (time_t)identity->seconds, (long)identity->nanoseconds };
	entry->file.path = strdup(path);
	entry->file.object = pf_elf_open(path, ret_why);
	if (entry->file.path && entry->file.object)
		HASH_ADD(hh, files->entries, identity, sizeof(*identity), entry);
	if (PF_HASH_ADDED(entry))
		return &entry->file;
	destroy_entry(entry);
	return NULL;
}

struct pf_elf_file *pf_elf_files_get(struct pf_elf_files *files, const char *path,
				     char ret_why[PF_FINDING_DETAIL_SIZE])
{
	struct pf_elf_entry *entry;
	struct stat status;

	if (!examine(path, &status, ret_why))
		return NULL;
	struct identity identity = identity_of(&status);

	HASH_FIND(hh, files->entries, &identity, sizeof(identity), entry);
	return entry ? &entry->file : add_file(files, &identity, path, ret_why);
}

const char *pf_elf_files_find_overwritten(const struct pf_elf_files *files)
{
	for (const struct pf_elf_entry *entry = files->entries; entry; entry = entry->hh.next) {
		struct stat status;

		pf_fault_poll();
		if (!entry->file.in_use || stat(entry->file.path, &status) != 0)
			continue;

		struct identity now = identity_of(&status);

		if (now.device == entry->identity.device && now.inode == entry->identity.inode &&
		    entry->identity.size > SMALL_FILE &&
		    memcmp(&now, &entry->identity, sizeof(now)) != 0)
			return entry->file.path;
	}
	return NULL;
}
