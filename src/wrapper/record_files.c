#include "wrapper/record_files.h"

#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "perfdata/input.h"
#include "perfdata/original.h"

/* In the names of --switch-output and --timestamp-filename: the date, to hundredths of a second. */
#define TIMESTAMP_DIGITS 16

static void repair(struct pf_words *fixup, const char *path)
{
	size_t count = fixup->count;

	pf_words_add(fixup, "--in-place");
	pf_words_add(fixup, "--force");
	pf_words_add(fixup, "--");
	pf_words_add(fixup, path);

	pid_t pid = pf_child_start(&(struct pf_child){ .argv = fixup->items });

	if (pid < 0)
		pf_wrapper_warn("cannot run %s: %m; %s is as perf wrote it", fixup->items[0], path);
	else if (pf_fixup_has_failed(pf_child_wait(pid)))
		pf_wrapper_warn("the repair failed; what perf wrote is intact, in %s or else in "
				"%s" PF_ORIGINAL_SUFFIX,
				path, path);
	fixup->count = count;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* perf has moved the last recording to NAME.old, so that one's original follows it. */
static void move_last_original(const char *path)
{
	char from[PATH_MAX];
	char to[PATH_MAX];

	if (snprintf(from, sizeof(from), "%s" PF_ORIGINAL_SUFFIX, path) < PATH_MAX &&
	    snprintf(to, sizeof(to), "%s.old" PF_ORIGINAL_SUFFIX, path) < PATH_MAX)
		rename(from, to);
}

static bool is_timestamped(const char *name, const char *base)
{
	size_t len = strlen(base);

	return strncmp(name, base, len) == 0 && name[len] == '.' &&
	       strspn(name + len + 1, "0123456789") == TIMESTAMP_DIGITS &&
	       !name[len + 1 + TIMESTAMP_DIGITS];
}

static void repair_timestamped(struct pf_words *fixup, const char *output, struct timespec start)
{
	const char *base = strrchr(output, '/') ? strrchr(output, '/') + 1 : output;
	struct dirent **entries = NULL;
	char path[PATH_MAX + TIMESTAMP_DIGITS];
	struct stat status;

	snprintf(path, sizeof(path), "%s", output);

	int count = scandir(dirname(path), &entries, NULL, alphasort);

	if (count < 0)
		pf_wrapper_warn("cannot look for the recordings, which are not repaired: %m");
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%.*s%s", (int)(base - output), output,
			 entries[i]->d_name);
		if (is_timestamped(entries[i]->d_name, base) && stat(path, &status) == 0 &&
		    !is_later(start, status.st_mtim))
			repair(fixup, path);
		free(entries[i]);
	}
	free(entries);
}

/* perf ends a recording by counting its data and adding features. One that cannot start does not.
 */
static bool is_finished(const char *path, const struct stat *status)
{
	FILE *file = S_ISREG(status->st_mode) ? fopen(path, "re") : NULL;
	struct pf_file_header header;

	if (!file)
		return S_ISDIR(status->st_mode) || S_ISREG(status->st_mode);

	bool has_features = fread(&header, sizeof(header), 1, file) == 1 && header.data.size &&
			    (uint64_t)status->st_size > header.data.offset + header.data.size;

	fclose(file);
	return has_features;
}

int pf_record_files(char *const *perf, const struct pf_request *request, struct pf_words *fixup)
{
	const char *output = request->output ? request->output : "perf.data";
	struct stat before = { 0 };
	struct stat after;
	struct timespec start;

	/* The clock that files get their times from. */
	clock_gettime(CLOCK_REALTIME_COARSE, &start);
	stat(output, &before);

	pid_t pid = pf_child_start(&(struct pf_child){ .argv = perf });

	if (pid < 0)
		pf_wrapper_die(perf[0]);

	int status = pf_child_wait(pid);

	if (request->has_timestamps) {
		repair_timestamped(fixup, output, start);
	} else if (stat(output, &after) == 0 &&
		   (after.st_ino != before.st_ino || is_later(after.st_ctim, before.st_ctim))) {
		move_last_original(output);
		if (is_finished(output, &after) || (WIFSIGNALED(status) && S_ISREG(after.st_mode)))
			repair(fixup, output);
	}
	return status;
}
