#include "process/jit_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/fault.h"
#include "base/files.h"
#include "code/symbols.h"

/* The array is a tree: each span of it has its middle for a root, and its halves below. */
struct pf_jit_symbol {
	uint64_t start;
	uint64_t end;
	uint64_t reach; /* the highest end in its span */
	size_t order;
	char *name;
};

static void add_line(struct pf_jit_map *map, char *line)
{
	struct pf_jit_symbol symbol = { .start = strtoull(line, &line, 16), .order = map->count };
	uint64_t size = strtoull(line, &line, 16);

	symbol.end = symbol.start + PF_MIN(size, UINT64_MAX - symbol.start);
	line[strcspn(line, "\n")] = '\0';
	if (size && line[0] == ' ' && line[1] &&
	    PF_RESERVE(map->symbols, map->capacity, map->count + 1) &&
	    (symbol.name = strndup(line + 1, PF_SYMBOL_NAME_SIZE - 1)))
		map->symbols[map->count++] = symbol;
	pf_fault_poll();
}

static int by_start(const void *left, const void *right)
{
	const struct pf_jit_symbol *a = left;
	const struct pf_jit_symbol *b = right;

	return a->start != b->start ? PF_COMPARE(a->start, b->start)
				    : PF_COMPARE(a->order, b->order);
}

static uint64_t set_reach(struct pf_jit_symbol *span, size_t count)
{
	if (!count)
		return 0;

	struct pf_jit_symbol *root = span + count / 2;
	uint64_t below = set_reach(span, count / 2);
	uint64_t above = set_reach(root + 1, (count - 1) / 2);

	return root->reach = PF_MAX(root->end, PF_MAX(below, above));
}

/* What a living process takes for its pid, in its innermost namespace; or 0. */
static uint32_t own_pid(uint32_t pid)
{
	char line[256];
	uint32_t own = 0;

	snprintf(line, sizeof(line), "/proc/%" PRIu32 "/status", pid);

	FILE *status = fopen(line, "re");

	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
			own = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
	if (status)
		fclose(status);
	return own;
}

/* Anyone may put a link there to a file that they cannot read. */
static FILE *open_map(const char *root, uint32_t pid)
{
	char path[PATH_MAX];

	pf_fault_poll();
	snprintf(path, sizeof(path), "%s/tmp/perf-%" PRIu32 ".map", root, pid);
	return pf_open_regular(path, O_NOFOLLOW);
}

void pf_jit_map_read(const char *symfs, uint32_t pid, struct pf_jit_map *ret)
{
	char root[sizeof("/proc/4294967295/root")];
	char *line = NULL;
	size_t room = 0;

	*ret = (struct pf_jit_map){ 0 };
	pf_fault_poll();
	snprintf(root, sizeof(root), "/proc/%" PRIu32 "/root", pid);

	uint32_t own = symfs ? 0 : own_pid(pid);
	FILE *file = own ? open_map(root, own) : NULL;

	if (!file)
		file = open_map(symfs ? symfs : "", pid);
	while (file && getline(&line, &room, file) > 0)
		add_line(ret, line);
	pf_fault_poll();
	free(line);
	if (file)
		fclose(file);
	pf_array_sort(ret->symbols, ret->count, sizeof(*ret->symbols), by_start);
	set_reach(ret->symbols, ret->count);
}

void pf_jit_map_deinit(struct pf_jit_map *map)
{
	for (size_t i = 0; i < map->count; i++)
		free(map->symbols[i].name);
	free(map->symbols);
}

static void find_newest(const struct pf_jit_symbol *span, size_t count, uint64_t address,
			const struct pf_jit_symbol **newest)
{
	if (!count || span[count / 2].reach <= address)
		return;

	const struct pf_jit_symbol *root = span + count / 2;

	find_newest(span, count / 2, address, newest);
	if (root->start > address)
		return;
	if (address < root->end && (!*newest || root->order > (*newest)->order))
		*newest = root;
	find_newest(root + 1, (count - 1) / 2, address, newest);
}

const char *pf_jit_map_find(const struct pf_jit_map *map, uint64_t address)
{
	const struct pf_jit_symbol *newest = NULL;

	find_newest(map->symbols, map->count, address, &newest);
	return newest ? newest->name : NULL;
}
