#include "process/finder.h"

#include <dirent.h>
#include <elf.h>
#include <inttypes.h>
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
#include "base/files.h"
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

bool pf_path_is_deleted(const char *path)
{
	size_t len = strlen(path);

	return len > strlen(DELETED) && strcmp(path + len - strlen(DELETED), DELETED) == 0;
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
	IN_CACHE,   /* a guess at a layout: what cannot be opened there is not worth a word */
	IN_SYMFS,   /* the user vouches for it */
	AT_PATH,    /* where it was, and where another may be by now */
	IN_PROCESS, /* under the recorded pid, which may be another process's by now */
};

/* overlayfs may use the upper bits for its layers. */
static bool has_other_inode(const struct search *search, const struct pf_elf_file *file)
{
	return search->wanted->inode && (uint32_t)file->inode != (uint32_t)search->wanted->inode;
}

/* Why it cannot be the file that was mapped; or NULL. A linker's output often reuses the inode. */
static const char *sign_of_replacement(const struct search *search, const struct pf_elf_file *file)
{
	struct timespec recorded = search->wanted->recorded;

	if (has_other_inode(search, file))
		return "it is not the file that was mapped";
	if (recorded.tv_sec && pf_is_later(file->modified, recorded))
		return "it is newer than the recording";
	return NULL;
}

static bool accepts(struct search *search, enum place place, const struct pf_elf_file *file)
{
	const char *sign =
		search->id->len || place < AT_PATH ? NULL : sign_of_replacement(search, file);

	if (place == IN_PROCESS &&
	    (search->id->len ? !pf_build_id_equal(search->id, pf_object_build_id(file->object))
			     : sign || !search->wanted->inode))
		return false;
	if (!sign)
		return consider(search, file->object, file->path);
	*search->finding = (struct pf_finding){ .status = PF_BINARY_REBUILT, .file = file->path };
	snprintf(search->finding->detail, sizeof(search->finding->detail), "%s", sign);
	return false;
}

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
		if ((place == AT_PATH || place == IN_SYMFS) && why[0] &&
		    !pf_path_is_deleted(search->wanted->path) &&
		    search->finding->status == PF_BINARY_MISSING) {
			search->finding->status = PF_BINARY_UNREADABLE;
			search->finding->is_denied = access(path, R_OK) != 0;
			memcpy(search->finding->detail, why, sizeof(why));
		}
		return false;
	}
	if (!accepts(search, place, file))
		return false;
	search->finding->is_in_process = place == IN_PROCESS;
	search->finding->has_other_inode = has_other_inode(search, file);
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
		    try_path(search, IN_CACHE, "%s/%s/%s/%s", *dir, search->path, hex, leaf)) {
			search->finding->is_in_reach = dir == search->finder->options.cache_dirs;
			return true;
		}
	}
	return false;
}

bool pf_is_running_kernel(const char *release)
{
	struct utsname system;

	return uname(&system) == 0 && strcmp(system.release, release) == 0;
}

static bool search_paths(struct search *search)
{
	const char *symfs = search->finder->options.symfs;
	const char *slash = strrchr(search->path, '/');

	if (symfs && (try_path(search, IN_SYMFS, "%s%s%s", symfs, search->path[0] == '/' ? "" : "/",
			       search->path) ||
		      (slash && try_path(search, IN_CACHE, "%s%s", symfs, slash))))
		return true;
	/* --symfs says that this machine's files are others: only a build-id can overrule it. */
	if (!search->id->len && (symfs || pf_path_is_deleted(search->wanted->path)))
		return false;
	return try_path(search, AT_PATH, "%s", search->path);
}

/* Its own view of the path, and what it holds open. Only root may follow map_files. */
static bool search_process(struct search *search)
{
	struct pf_mapper mapper = search->wanted->mapper;

	return (search->id->len || !search->finder->options.symfs) &&
	       (try_path(search, IN_PROCESS, "/proc/%" PRIu32 "/root%s", mapper.pid,
			 search->path) ||
		try_path(search, IN_PROCESS, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
			 mapper.pid, mapper.start, mapper.end) ||
		try_path(search, IN_PROCESS, "/proc/%" PRIu32 "/exe", mapper.pid));
}

/* With libdw, perf takes whatever has the recorded name, and asks its cache only if nothing does.
 */
static void check_reach(const struct search *search)
{
	const char *symfs = search->finder->options.symfs;
	struct pf_finding *finding = search->finding;
	char why[PF_FINDING_DETAIL_SIZE];
	char path[PATH_MAX];
	const struct pf_elf_file *named =
		snprintf(path, sizeof(path), "%s/%s", symfs ? symfs : "", search->wanted->path) <
				PATH_MAX
			? pf_elf_files_get(&search->finder->files, path, why)
			: NULL;

	if (named)
		finding->is_in_reach =
			pf_object_identity(named->object) == pf_object_identity(finding->object);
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
				    : pf_is_running_kernel(search->wanted->kernel_release)))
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
	size_t len =
		strlen(wanted->path) - (pf_path_is_deleted(wanted->path) ? strlen(DELETED) : 0);

	*ret = (struct pf_finding){ .status = PF_BINARY_MISSING };
	if (len >= sizeof(path))
		return;
	snprintf(path, len + 1, "%s", wanted->path);
	pthread_mutex_lock(&finder->lock);
	if (strcmp(path, VDSO) == 0)
		ret->is_in_reach = search_vdso(&search) || search_servers(&search);
	else if (search_caches(&search, "elf") || search_paths(&search) ||
		 search_process(&search) || search_servers(&search))
		check_reach(&search);
	pthread_mutex_unlock(&finder->lock);
}
