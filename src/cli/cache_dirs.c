#include "cli/cache_dirs.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

/* Two under --symfs, and perf's own by environment, two configuration files and default. */
#define IMPLIED_DIRS 6

struct list {
	char **dirs;
	size_t count;
	bool out_of_memory;
};

static void add(struct list *list, const char *dir, const char *suffix)
{
	char *path;

	if (!dir || !dir[0])
		return;
	if (asprintf(&path, "%s%s", dir, suffix) < 0)
		list->out_of_memory = true;
	else
		list->dirs[list->count++] = path;
}

/* "dir = PATH" in the [buildid] section of a perf-config(1) file. */
static void add_configured(struct list *list, const char *config_path)
{
	FILE *config = fopen(config_path, "re");
	char section[32] = "";
	char dir[4096] = "";
	char line[sizeof(dir)];

	if (!config)
		return;
	while (fgets(line, sizeof(line), config)) {
		if (sscanf(line, " [%31[^]]", section) != 1 &&
		    strcasecmp(section, "buildid") == 0 &&
		    sscanf(line, " dir = \"%4095[^\"]", dir) != 1)
			sscanf(line, " dir = %4095[^#;\n]", dir);
	}
	fclose(config);
	for (size_t len = strlen(dir); len && strchr(" \t\r", dir[len - 1]); len--)
		dir[len - 1] = '\0';
	add(list, dir, "");
}

static void add_perf_caches(struct list *list)
{
	const char *home = getenv("HOME");
	const char *config = getenv("PERF_CONFIG");
	char path[PATH_MAX];

	add(list, getenv("PERF_BUILDID_DIR"), "");
	if (config) {
		add_configured(list, config);
	} else {
		if (home && snprintf(path, sizeof(path), "%s/.perfconfig", home) < PATH_MAX)
			add_configured(list, path);
		add_configured(list, "/etc/perfconfig");
	}
	add(list, home, "/.debug");
}

char **pf_cache_dirs_create(const struct pf_options *options)
{
	struct list list = { .dirs = calloc(options->buildid_dir_count + IMPLIED_DIRS + 1,
					    sizeof(*list.dirs)) };

	if (!list.dirs)
		return NULL;
	/* In the order in which perf, given the same options, would choose its only one. */
	add(&list, options->symfs, "/.debug");
	for (size_t i = 0; i < options->buildid_dir_count; i++)
		add(&list, options->buildid_dirs[i], "");
	add(&list, options->symfs, "");
	add_perf_caches(&list);
	if (!list.out_of_memory)
		return list.dirs;
	pf_cache_dirs_destroy(list.dirs);
	return NULL;
}

void pf_cache_dirs_destroy(char **dirs)
{
	for (char **dir = dirs; dir && *dir; dir++)
		free(*dir);
	free(dirs);
}
