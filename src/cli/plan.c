#include "cli/plan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/files.h"
#include "perfdata/original.h"

/* A name that will be read or written, spelt so that two names of one file are equal. */
struct claim {
	char *canonical;
	const char *path;
	const char *input; /* whose output this is, or NULL */
	bool is_written;
	size_t order;
};

struct claims {
	struct claim *items;
	size_t count;
};

/* Appends the components of `path` but "." and "..", so the result cannot leave `ret`'s start. */
static void append_components(const char *path, char *ret)
{
	ret += strlen(ret);
	while (*path) {
		size_t len = strcspn(path, "/");

		if (len > 2 || strspn(path, ".") < len) {
			*ret++ = '/';
			ret = mempcpy(ret, path, len);
		}
		path += len + (path[len] == '/');
	}
	*ret = '\0';
}

static char *join(const char *dir, const char *path)
{
	size_t len = strlen(dir);
	char *joined = malloc(len + strlen(path) + 2);

	if (!joined)
		return NULL;
	while (len && dir[len - 1] == '/')
		len--;
	*(char *)mempcpy(joined, dir, len) = '\0';
	append_components(path, joined);
	return joined;
}

/* Resolves as much of the path as exists. */
static char *canonical_name(const char *path)
{
	char prefix[PATH_MAX];
	char resolved[PATH_MAX];

	for (size_t len = strlen(path); len > 0; len--) {
		if (len >= sizeof(prefix) || (path[len] && path[len - 1] != '/'))
			continue;
		*(char *)mempcpy(prefix, path, len) = '\0';
		if (realpath(prefix, resolved))
			return join(resolved, path + len);
	}
	return join(realpath(".", resolved) ? resolved : "", path);
}

static bool add_claim(struct claims *claims, const char *path, const char *input, bool is_written)
{
	struct stat status;

	if (pf_is_standard_stream(path)) {
		path = is_written ? "/dev/stdout" : "/dev/stdin";
		if (stat(path, &status) != 0)
			return true;
	}
	/* A device or a FIFO holds nothing to lose. */
	if (!path ||
	    (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
		return true;
	char *canonical = canonical_name(path);
	if (!canonical)
		return false;
	claims->items[claims->count] =
		(struct claim){ canonical, path, input, is_written, claims->count };
	claims->count++;
	return true;
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left;
	const struct claim *b = right;
	int order = strcmp(a->canonical, b->canonical);

	return order ? order : PF_COMPARE(a->order, b->order);
}

static struct pf_error *clash(const struct claim *first, const struct claim *second)
{
	if (!first->is_written)
		return pf_error_new(PF_ERR_USAGE,
				    "%s is the same file as the input %s, which is never "
				    "overwritten: choose another name",
				    second->path, first->path);
	if (first->input && second->input)
		return pf_error_new(PF_ERR_USAGE,
				    "%s and %s would collide, both being written to %s: "
				    "name each input once, by its path from a common directory",
				    first->input, second->input, second->path);
	return pf_error_new(PF_ERR_USAGE, "%s would be written twice: choose another name",
			    second->path);
}

static struct pf_error *check_outside_recordings(const struct claim *claim)
{
	struct pf_error *err = NULL;
	char *name = claim->canonical;

	for (char *slash = name; !err && *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (pf_is_recording_directory(name))
			err = pf_error_new(
				PF_ERR_USAGE,
				"%s is inside the recording %s, which is never written to: "
				"choose another name",
				claim->path, name);
		*slash = '/';
	}
	return err;
}

static struct pf_error *find_clash(const struct pf_options *options, const struct pf_plan *plan,
				   struct claims *claims)
{
	bool ok = true;

	for (size_t i = 0; i < plan->count; i++)
		ok = ok && add_claim(claims, options->inputs[i], NULL, false);
	for (size_t i = 0; i < plan->count; i++)
		ok = ok && add_claim(claims, plan->outputs[i], options->inputs[i], true);
	for (size_t i = 0; i < PF_REPORT_FILE_COUNT; i++)
		ok = ok && add_claim(claims, options->report_files[i], NULL, true);
	if (!ok)
		return pf_error_no_memory();
	pf_array_sort(claims->items, claims->count, sizeof(*claims->items), compare_claims);
	for (size_t i = 1; i < claims->count; i++) {
		const struct claim *claim = &claims->items[i];

		if (claim->is_written && strcmp(claim[-1].canonical, claim->canonical) == 0)
			return clash(claim - 1, claim);
	}

	struct pf_error *err = NULL;

	for (size_t i = 0; !err && i < claims->count; i++)
		err = claims->items[i].is_written ? check_outside_recordings(&claims->items[i])
						  : NULL;
	return err;
}

static struct pf_error *check_names(const struct pf_options *options, const struct pf_plan *plan)
{
	struct claims claims = { .items = calloc(2 * plan->count + PF_REPORT_FILE_COUNT,
						 sizeof(*claims.items)) };

	if (!claims.items)
		return pf_error_no_memory();
	struct pf_error *err = find_clash(options, plan, &claims);
	for (size_t i = 0; i < claims.count; i++)
		free(claims.items[i].canonical);
	free(claims.items);
	return err;
}

/* In place, the name that is new is the original's. */
static char *name_to_write(const struct pf_options *options, const char *input)
{
	char *name = NULL;

	if (!options->run.in_place)
		return options->output ? strdup(options->output) : join(options->output_dir, input);

	char *canonical = canonical_name(input);

	if (canonical && asprintf(&name, "%s" PF_ORIGINAL_SUFFIX, canonical) < 0)
		name = NULL;
	free(canonical);
	return name;
}

struct pf_error *pf_plan_init(const struct pf_options *options, struct pf_plan *ret)
{
	bool writes = !options->dry_run &&
		      (options->output || options->output_dir || options->run.in_place);

	*ret = (struct pf_plan){ .outputs = calloc(options->input_count, sizeof(*ret->outputs)) };
	if (!ret->outputs)
		return pf_error_no_memory();
	ret->count = options->input_count;
	for (size_t i = 0; writes && i < ret->count; i++) {
		ret->outputs[i] = name_to_write(options, options->inputs[i]);
		if (!ret->outputs[i])
			return pf_error_no_memory();
	}
	return check_names(options, ret);
}

void pf_plan_deinit(struct pf_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->outputs[i]);
	free(plan->outputs);
}

struct pf_error *pf_make_parents(const char *path)
{
	struct pf_error *err = NULL;
	char *copy = strdup(path);

	if (!copy)
		return pf_error_no_memory();
	for (char *slash = copy; !err && *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(copy, 0777) != 0 && errno != EEXIST)
			err = pf_error_os(errno, copy, "cannot create the directory");
		*slash = '/';
	}
	free(copy);
	return err;
}
