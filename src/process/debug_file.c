#include "process/debug_file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "code/object.h"
#include "process/elf_files.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool belongs_to(const struct pf_object *object, const struct pf_object *debug)
{
	const struct pf_build_id *id = pf_object_build_id(object);
	size_t object_size;
	size_t debug_size;
	const uint8_t *object_image = pf_object_image(object, &object_size);
	const uint8_t *debug_image = pf_object_image(debug, &debug_size);
	uint32_t crc;

	/* A debug link often has the binary's own name, and so finds the binary first. */
	if (object_size == debug_size && memcmp(object_image, debug_image, debug_size) == 0)
		return false;
	if (id->len)
		return pf_build_id_equal(id, pf_object_build_id(debug));
	return pf_object_debuglink(object, &crc) && crc32_z(0, debug_image, debug_size) == crc;
}

bool pf_debug_file_try(struct pf_object *object, const char *debug_path)
{
	char why[PF_FINDING_DETAIL_SIZE];
	struct pf_object *debug = pf_elf_open(debug_path, why);

	if (!debug)
		return false;
	if (!belongs_to(object, debug)) {
		pf_object_destroy(debug);
		return false;
	}
	pf_object_attach_debug(object, debug);
	return true;
}

PF_PRINTF(2, 3)
static bool try_path(struct pf_object *object, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	int len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return len < PATH_MAX && pf_debug_file_try(object, path);
}

static bool find_by_build_id(const struct pf_finder_options *options, struct pf_object *object)
{
	char hex[PF_BUILD_ID_HEX_SIZE];

	if (!pf_object_build_id(object)->len)
		return false;
	pf_build_id_hex(pf_object_build_id(object), hex);
	for (const char *const *dir = options->cache_dirs; dir && *dir; dir++) {
		if (try_path(object, "%s/.build-id/%.2s/%s/debug", *dir, hex, hex + 2) ||
		    try_path(object, "%s/.build-id/%.2s/%s.debug", *dir, hex, hex + 2))
			return true;
	}
	if (options->symfs && try_path(object, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug",
				       options->symfs, hex, hex + 2))
		return true;
	return try_path(object, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

/* With the final slash. */
static int directory_len(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) + 1 : 0;
}

static bool find_beside(struct pf_object *object, const char *root, const char *path,
			const char *link)
{
	return try_path(object, "%s%.*s%s", root, directory_len(path), path, link) ||
	       try_path(object, "%s%.*s.debug/%s", root, directory_len(path), path, link);
}

bool pf_debug_file_find(const struct pf_finder_options *options, struct pf_object *object,
			const char *path, const char *file)
{
	const char *root = options->symfs ? options->symfs : "";
	uint32_t crc;
	const char *link = pf_object_debuglink(object, &crc);

	if (find_by_build_id(options, object))
		return true;
	if (!link)
		return false;
	return find_beside(object, "", file, link) || find_beside(object, root, path, link) ||
	       try_path(object, "%s" DEBUG_ROOT "%.*s%s", root, directory_len(path), path, link) ||
	       pf_debug_file_try(object, link);
}
