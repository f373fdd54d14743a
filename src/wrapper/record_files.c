#include "wrapper/record_files.h"

#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "perfdata/original.h"
#include "perfdata/replace.h"

/* In the names of --switch-output and --timestamp-filename: the date, to hundredths of a second. */
#define TIMESTAMP_DIGITS 16

enum {
	CURRENT,
	OLD,
	NAME_COUNT
};

/* What a name held at one moment; zeroed if nothing. Of a directory, its first part. */
struct sighting {
	char path[PATH_MAX];
	struct stat status;
	bool is_finished;
};

/* Returns its status, as of wait(); 0 if it cannot be run, which this reports. */
static int run_fixup(struct pf_words *fixup, const char *path)
{
	size_t count = fixup->count;

	pf_words_add(fixup, "--in-place");
	pf_words_add(fixup, "--force");
	pf_words_add(fixup, "--");
	pf_words_add(fixup, path);

	pid_t pid = pf_child_start(&(struct pf_child){ .argv = fixup->items });

	fixup->count = count;
	if (pid >= 0)
		return pf_child_wait(pid);
	pf_wrapper_warn("cannot run %s: %m; %s is as perf wrote it", fixup->items[0], path);
	return 0;
}

static void warn_if_failed(int status, const char *path)
{
	if (pf_fixup_has_failed(status))
		pf_wrapper_warn("the repair failed; what perf wrote is intact, in %s or else in "
				"%s" PF_ORIGINAL_SUFFIX,
				path, path);
}

static bool is_timestamped(const char *name, const char *base)
{
	size_t len = strlen(base);

	return strncmp(name, base, len) == 0 && name[len] == '.' &&
	       strspn(name + len + 1, "0123456789") == TIMESTAMP_DIGITS &&
	       !name[len + 1 + TIMESTAMP_DIGITS];
}

/* Returns whether there was any. */
static bool repair_timestamped(struct pf_words *fixup, const char *output, struct timespec start)
{
	const char *base = strrchr(output, '/') ? strrchr(output, '/') + 1 : output;
	struct dirent **entries = NULL;
	char path[PATH_MAX + TIMESTAMP_DIGITS];
	struct stat status;
	bool found = false;

	snprintf(path, sizeof(path), "%s", output);

	int count = scandir(dirname(path), &entries, NULL, alphasort);

	if (count < 0)
		pf_wrapper_warn("cannot look for the recordings, which are not repaired: %m");
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%.*s%s", (int)(base - output), output,
			 entries[i]->d_name);
		if (is_timestamped(entries[i]->d_name, base) && stat(path, &status) == 0 &&
		    !pf_is_later(start, status.st_mtim)) {
			warn_if_failed(run_fixup(fixup, path), path);
			found = true;
		}
		free(entries[i]);
	}
	free(entries);
	return found;
}

/* perf ends a recording by counting its data and adding features. One that cannot start does not.
 */
static bool is_finished(const char *path, const struct stat *status)
{
	FILE *file = fopen(path, "re");
	struct pf_file_header header;

	/* The repair will say why it cannot be read. */
	if (!file)
		return true;

	bool has_features = fread(&header, sizeof(header), 1, file) == 1 && header.data.size &&
			    (uint64_t)status->st_size > header.data.offset + header.data.size;

	fclose(file);
	return has_features;
}

static void look_at(const char *output, const char *suffix, struct sighting *ret)
{
	char part[PATH_MAX + sizeof("/data")];
	struct stat status;

	*ret = (struct sighting){ 0 };
	snprintf(ret->path, sizeof(ret->path), "%s%s", output, suffix);
	snprintf(part, sizeof(part), "%s/data", ret->path);

	const char *file = access(part, F_OK) == 0 ? part : ret->path;

	if (stat(file, &status) == 0 && S_ISREG(status.st_mode)) {
		ret->status = status;
		ret->is_finished = is_finished(file, &status);
	}
}

/* A perf that starts later moves the recording from the first name to the second. */
static void look(const char *output, struct sighting ret[NAME_COUNT])
{
	look_at(output, "", &ret[CURRENT]);
	look_at(output, PF_OLD_SUFFIX, &ret[OLD]);
}

/* Not by ctime, which a rename changes. */
static bool is_same(const struct sighting *a, const struct sighting *b)
{
	return pf_is_same_file(&a->status, &b->status) && a->status.st_size == b->status.st_size &&
	       pf_is_same_time(a->status.st_mtim, b->status.st_mtim);
}

/* perf finishes its recording before it dies by either of these. */
static bool was_killed(int status)
{
	return WIFSIGNALED(status) && WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM;
}

/* Our perf has just ended, so of the new recordings, it wrote the one that was finished last. */
static const struct sighting *find_own(const struct sighting before[NAME_COUNT],
				       const struct sighting after[NAME_COUNT], int status)
{
	const struct sighting *own = NULL;

	for (const struct sighting *seen = after; seen < after + NAME_COUNT; seen++)
		if (seen->status.st_mode && !is_same(seen, &before[CURRENT]) &&
		    !is_same(seen, &before[OLD]) && (seen->is_finished || was_killed(status)) &&
		    (!own || pf_is_later(seen->status.st_mtim, own->status.st_mtim)))
			own = seen;
	return own;
}

/* An orphan is kept, since its recording may have been renamed by hand. */
static void settle_originals(const char *output)
{
	char numbered[PATH_MAX];
	struct pf_error *err = pf_original_settle(output, PF_DELETE_OLD_ORPHAN, numbered);

	if (err)
		pf_wrapper_warn("%s: %s", err->path ? err->path : output, err->message);
	else if (*numbered)
		pf_wrapper_warn("%s" PF_ORIGINAL_SUFFIX
				" was of a recording that is no longer beside it, and is now %s",
				output, numbered);
	pf_error_destroy(err);
}

static void repair_own(struct pf_words *fixup, const char *output, const struct sighting *own)
{
	int status = run_fixup(fixup, own->path);
	struct sighting old;

	look_at(output, PF_OLD_SUFFIX, &old);
	if (strcmp(own->path, output) == 0 && is_same(own, &old) && WIFEXITED(status) &&
	    pf_fixup_has_failed(status)) {
		pf_wrapper_warn("another perf has moved the recording to %s; repairing it there",
				old.path);
		own = &old;
		status = run_fixup(fixup, own->path);
	}
	warn_if_failed(status, own->path);
}

int pf_record_files(char *const *perf, const struct pf_request *request, struct pf_words *fixup)
{
	const char *output = pf_request_output(request);
	struct sighting before[NAME_COUNT];
	struct sighting after[NAME_COUNT];
	struct timespec start;

	/* The clock that files get their times from. */
	clock_gettime(CLOCK_REALTIME_COARSE, &start);
	look(output, before);
	/* While NAME.old is still there, an original that a plain perf left behind can be told. */
	if (before[OLD].status.st_mode)
		settle_originals(output);

	pid_t pid = pf_child_start(&(struct pf_child){ .argv = perf });

	if (pid < 0)
		pf_wrapper_die(perf[0]);

	int status = pf_child_wait(pid);

	look(output, after);

	const struct sighting *own = find_own(before, after, status);

	if (!is_same(&before[CURRENT], &after[CURRENT]) || !is_same(&before[OLD], &after[OLD]))
		settle_originals(output);
	if (!fixup)
		return status;

	bool found = request->has_timestamps && repair_timestamped(fixup, output, start);

	if (own)
		repair_own(fixup, output, own);
	else if (!found && (status == 0 || WIFSIGNALED(status)))
		pf_wrapper_warn("nothing is repaired: perf has left no finished recording in %s",
				output);
	return status;
}
