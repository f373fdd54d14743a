#include "process/finder.h"

#include <dirent.h>
#include <elf.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fault.h"
#include "code/object.h"
#include "process/debug_file.h"
#include "process/debuginfod.h"
#include "process/elf_files.h"

#define DELETED " (deleted)"
#define VDSO "[vdso]"

struct pf_finder {
	struct pf_finder_options options;
	pthread_mutex_t lock;
	struct pf_elf_files files;
	struct pf_debuginfod *debuginfod; /* NULL unless asked for */
	struct pf_object *own_vdso;	  /* NULL until needed */
};

struct search {
	struct pf_finder *finder;
	const char *path; /* as recorded, less " (deleted)" */
	const struct pf_build_id *id;
	const struct pf_wanted *wanted;
	bool downloaded;
	struct pf_finding *finding; /* the object, or else the most telling failure so far */
};

const char *pf_binary_status_name(enum pf_binary_status status)
{
	static const char *const names[] = {
		[PF_BINARY_UNUSED] = "unused",	       [PF_BINARY_VERIFIED] = "verified",
		[PF_BINARY_UNVERIFIED] = "unverified", [PF_BINARY_MISSING] = "missing",
		[PF_BINARY_MISMATCHED] = "mismatched", [PF_BINARY_REBUILT] = "rebuilt",
		[PF_BINARY_UNREADABLE] = "unreadable",
	};

	return names[status];
}

struct pf_error *pf_finder_create(const struct pf_finder_options *options, struct pf_finder **ret)
{
	struct pf_finder *finder = calloc(1, sizeof(*finder));

	if (!finder)
		return pf_error_no_memory();
	finder->options = *options;
	pthread_mutex_init(&finder->lock, NULL);
	struct pf_error *err =
		options->debuginfod ? pf_debuginfod_create(&finder->debuginfod) : NULL;
	if (err) {
		pf_finder_destroy(finder);
		return err;
	}
	*ret = finder;
	return NULL;
}

void pf_finder_destroy(struct pf_finder *finder)
{
	if (!finder)
		return;
	pf_elf_files_deinit(&finder->files);
	pf_debuginfod_destroy(finder->debuginfod);
	if (finder->own_vdso)
		pf_object_destroy(finder->own_vdso);
	pthread_mutex_destroy(&finder->lock);
	free(finder);
}

struct pf_error *pf_finder_check(struct pf_finder *finder)
{
	pthread_mutex_lock(&finder->lock);

	const char *path = pf_elf_files_find_overwritten(&finder->files);

	pthread_mutex_unlock(&finder->lock);
	if (!path)
		return pf_fault_check();
	pf_fault_note_lost_page();
	return pf_error_in(pf_error_new(PF_ERR_OS,
					"was changed while it was being read: run again, "
					"with the binary that was recorded"),
			   path);
}

/* A cache entry can be a hard link to a binary that was overwritten since, so all are checked. */
static bool consider(struct search *search, struct pf_object *object, const char *file)
{
	const struct pf_build_id *actual = pf_object_build_id(object);
	struct pf_finding *finding = search->finding;

	if (!search->id->len || pf_build_id_equal(search->id, actual)) {
		*finding = (struct pf_finding){
			.status = search->id->len ? PF_BINARY_VERIFIED : PF_BINARY_UNVERIFIED,
			.object = object,
			.file = file,
		};
		return true;
	}
	*finding = (struct pf_finding){ .status = PF_BINARY_MISMATCHED, .file = file };
	pf_build_id_hex(actual, finding->detail);
	return false;
}

static void attach_debug_file(const struct search *search, const struct pf_elf_file *file)
{
	struct pf_finder *finder = search->finder;

	if (pf_debug_file_find(&finder->options, file->object, search->path, file->path) ||
	    !search->downloaded)
		return;
	int cause;
	char *path = pf_debuginfod_fetch(finder->debuginfod, PF_DEBUGINFOD_DEBUGINFO, search->id,
					 &cause);
	if (path)
		pf_debug_file_try(file->object, path);
	free(path);
}

enum place {
	IN_CACHE, /* a guess at a cache's layout: what cannot be opened there is not worth a word */
	AT_PATH,
};

PF_PRINTF(3, 4)
static bool try_path(struct search *search, enum place place, const char *format, ...)
{
	char path[PATH_MAX];
	char why[PF_FINDING_DETAIL_SIZE];
	va_list args;

	va_start(args, format);
	int len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (len >= PATH_MAX)
		return false;
	struct pf_elf_file *file = pf_elf_files_get(&search->finder->files, path, why);
	if (!file) {
		if (place == AT_PATH && why[0] && search->finding->status == PF_BINARY_MISSING) {
			search->finding->status = PF_BINARY_UNREADABLE;
			search->finding->is_denied = access(path, R_OK) != 0;
			memcpy(search->finding->detail, why, sizeof(why));
		}
		return false;
	}
	if (!consider(search, file->object, file->path))
		return false;
	if (!file->in_use && search->finder->options.reads_bare_code)
		pf_object_read_bare_code(file->object);
	if (!file->in_use)
		attach_debug_file(search, file);
	file->in_use = true;
	return true;
}

/* An entry is a directory that holds `leaf`, or in old caches the file itself. */
static bool search_caches(struct search *search, const char *leaf)
{
	char hex[PF_BUILD_ID_HEX_SIZE];

	if (!search->id->len)
		return false;
	pf_build_id_hex(search->id, hex);
	for (const char *const *dir = search->finder->options.cache_dirs; dir && *dir; dir++) {
		if (try_path(search, IN_CACHE, "%s/.build-id/%.2s/%s/%s", *dir, hex, hex + 2,
			     leaf) ||
		    try_path(search, IN_CACHE, "%s/.build-id/%.2s/%s", *dir, hex, hex + 2) ||
		    try_path(search, IN_CACHE, "%s/%s/%s/%s", *dir, search->path, hex, leaf))
			return true;
	}
	return false;
}

static bool is_running_kernel(const char *release)
{
	struct utsname system;

	return uname(&system) == 0 && strcmp(system.release, release) == 0;
}

static bool is_of_another_system(const struct search *search)
{
	const struct pf_wanted *wanted = search->wanted;
	bool is_of_system = strncmp(search->path, "/usr/", strlen("/usr/")) == 0 ||
			    strncmp(search->path, "/lib", strlen("/lib")) == 0 ||
			    strncmp(search->path, "/bin/", strlen("/bin/")) == 0;
	struct stat status;

	pf_fault_poll();
	return is_of_system && wanted->inode && *wanted->kernel_release &&
	       !is_running_kernel(wanted->kernel_release) && stat(search->path, &status) == 0 &&
	       status.st_ino != wanted->inode;
}

static bool search_paths(struct search *search)
{
	const char *symfs = search->finder->options.symfs;
	const char *slash = strrchr(search->path, '/');

	if (symfs && (try_path(search, AT_PATH, "%s%s%s", symfs, search->path[0] == '/' ? "" : "/",
			       search->path) ||
		      (slash && try_path(search, IN_CACHE, "%s%s", symfs, slash))))
		return true;
	/* --symfs says that this machine's files are others: only a build-id can overrule it. */
	if (!search->id->len && (symfs || is_of_another_system(search)))
		return false;
	return try_path(search, AT_PATH, "%s", search->path);
}

static bool search_servers(struct search *search)
{
	if (!search->finder->debuginfod || !search->id->len)
		return false;
	char *path = pf_debuginfod_fetch(search->finder->debuginfod, PF_DEBUGINFOD_EXECUTABLE,
					 search->id, &search->finding->download_errno);
	search->downloaded = true;
	bool found = path && try_path(search, IN_CACHE, "%s", path);
	free(path);
	return found;
}

static struct pf_object *own_vdso(struct pf_finder *finder)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!finder->own_vdso && header) {
		/* The section headers come last in the image. */
		size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

		pf_error_destroy(pf_object_from_memory(header, size, &finder->own_vdso));
	}
	return finder->own_vdso;
}

static bool is_vdso_of(const struct pf_object *object, const char *release)
{
	uint32_t version = pf_object_kernel_version(object);
	char series[16];

	snprintf(series, sizeof(series), "%u.%u.", version >> 16, version >> 8 & 0xff);
	return strncmp(release, series, strlen(series)) == 0;
}

/* perf caches the vdso by its build-id, also when the recording does not name that. */
static bool search_cache_for_vdso(struct search *search, const char *cache)
{
	const struct pf_elf_file *only = NULL;
	char why[PF_FINDING_DETAIL_SIZE];
	char path[PATH_MAX];
	size_t count = 0;

	pf_fault_poll();
	snprintf(path, sizeof(path), "%s/" VDSO, cache);

	DIR *entries = opendir(path);

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		snprintf(path, sizeof(path), "%s/" VDSO "/%s/vdso", cache, entry->d_name);

		const struct pf_elf_file *file =
			pf_elf_files_get(&search->finder->files, path, why);

		if (file && file != only &&
		    is_vdso_of(file->object, search->wanted->kernel_release)) {
			only = file;
			count++;
		}
	}
	if (entries)
		closedir(entries);
	return count == 1 && consider(search, only->object, only->path);
}

static bool search_vdso(struct search *search)
{
	struct pf_object *own = own_vdso(search->finder);
	const char *const *cache = search->finder->options.cache_dirs;

	if (search_caches(search, "vdso"))
		return true;
	if (own && (search->id->len ? pf_build_id_equal(search->id, pf_object_build_id(own))
				    : is_running_kernel(search->wanted->kernel_release)))
		return consider(search, own, NULL);
	for (; !search->id->len && cache && *cache; cache++)
		if (search_cache_for_vdso(search, *cache))
			return true;
	return false;
}

void pf_finder_find(struct pf_finder *finder, const struct pf_wanted *wanted,
		    struct pf_finding *ret)
{
	char path[PATH_MAX];
	struct search search = {
		.finder = finder, .path = path, .id = wanted->id, .wanted = wanted, .finding = ret
	};
	size_t len = strlen(wanted->path);

	if (len > strlen(DELETED) && strcmp(wanted->path + len - strlen(DELETED), DELETED) == 0)
		len -= strlen(DELETED);
	*ret = (struct pf_finding){ .status = PF_BINARY_MISSING };
	if (len >= sizeof(path))
		return;
	snprintf(path, len + 1, "%s", wanted->path);
	pthread_mutex_lock(&finder->lock);
	if (strcmp(path, VDSO) == 0 ? !search_vdso(&search)
				    : !search_caches(&search, "elf") && !search_paths(&search))
		search_servers(&search);
	pthread_mutex_unlock(&finder->lock);
}
