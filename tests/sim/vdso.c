#include "vdso.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) != 0 && errno != EEXIST)
			die("cannot create %s: %s", path, strerror(errno));
		*slash = '/';
	}
}

void vdso_save(struct space *space, const struct mapping *vdso, const char *cache)
{
	char id[2 * BUILD_ID_BYTES + 1] = "", path[PATH_MAX], target[PATH_MAX];
	size_t size = vdso->end - vdso->start;
	uint8_t *image = allocate(size);

	for (size_t i = 0; i < vdso->build_id_size; i++)
		snprintf(id + 2 * i, 3, "%02x", vdso->build_id[i]);
	snprintf(path, sizeof(path), "%s/[vdso]/%s/vdso", cache, id);
	make_parents(path);
	FILE *file = fopen(path, "we");

	if (!file || space_read_uncached(space, vdso->start, image, size) != size ||
	    fwrite(image, 1, size, file) != size || fclose(file) != 0)
		die("cannot save the vdso as %s", path);
	free(image);

	snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s", cache, id, id + 2);
	snprintf(target, sizeof(target), "../../[vdso]/%s", id);
	make_parents(path);
	if (symlink(target, path) != 0 && errno != EEXIST)
		die("cannot create %s: %s", path, strerror(errno));
}
