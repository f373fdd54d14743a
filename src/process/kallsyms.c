#include "process/kallsyms.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/fault.h"
#include "base/files.h"
#include "process/finder.h"

/* A symbol has no size, and so the last of a module would cover all that follows. */
#define LARGEST_FUNCTION (1 << 20)

struct pf_kernel_symbol {
	uint64_t address;
	size_t order;
	bool is_in_module;
	char *name;
};

static void add_line(struct pf_kallsyms *kallsyms, char *line)
{
	struct pf_kernel_symbol symbol = { .address = strtoull(line, &line, 16),
					   .order = kallsyms->count };

	if (strlen(line) <= strlen(" T ") || !strchr("TtWw", line[1]))
		return;
	line += strlen(" T ");
	symbol.is_in_module = strchr(line, '\t');
	if (PF_RESERVE(kallsyms->symbols, kallsyms->capacity, kallsyms->count + 1) &&
	    (symbol.name = strndup(line, strcspn(line, "\t\n"))))
		kallsyms->symbols[kallsyms->count++] = symbol;
	pf_fault_poll();
}

/* Of two at one address, perf shows the later. */
static int by_address(const void *left, const void *right)
{
	const struct pf_kernel_symbol *a = left;
	const struct pf_kernel_symbol *b = right;

	return a->address != b->address ? PF_COMPARE(a->address, b->address)
					: PF_COMPARE(a->order, b->order);
}

/* Reads them, and returns where the file has the landmark; or 0. */
static uint64_t read_file(const char *path, const char *landmark, struct pf_kallsyms *ret)
{
	FILE *file = pf_open_regular(path, 0);
	char line[1024];

	pf_kallsyms_deinit(ret);
	while (file && fgets(line, sizeof(line), file))
		add_line(ret, line);
	pf_fault_poll();
	if (file)
		fclose(file);
	for (size_t i = 0; i < ret->count; i++)
		if (strcmp(ret->symbols[i].name, landmark) == 0)
			return ret->symbols[i].address;
	return 0;
}

/* From another boot, the kernel has moved as a whole, and its modules each their own way. */
static void move_by(struct pf_kallsyms *kallsyms, uint64_t distance)
{
	size_t kept = 0;

	for (size_t i = 0; i < kallsyms->count; i++) {
		struct pf_kernel_symbol symbol = kallsyms->symbols[i];

		symbol.address += distance;
		if (distance && symbol.is_in_module)
			free(symbol.name);
		else
			kallsyms->symbols[kept++] = symbol;
	}
	kallsyms->count = kept;
	pf_array_sort(kallsyms->symbols, kept, sizeof(*kallsyms->symbols), by_address);
}

static bool has_running_build_id(const struct pf_build_id *id)
{
	FILE *file = fopen("/sys/kernel/notes", "re");
	Elf64_Nhdr note;
	uint8_t rest[256];
	bool is_same = false;

	while (file && !is_same && fread(&note, sizeof(note), 1, file) == 1) {
		size_t name_size = ((size_t)note.n_namesz + 3) / 4 * 4;
		size_t size = name_size + ((size_t)note.n_descsz + 3) / 4 * 4;

		if (size > sizeof(rest) || fread(rest, 1, size, file) != size)
			break;

		struct pf_build_id own = pf_build_id_from(rest + name_size, note.n_descsz);

		is_same = note.n_type == NT_GNU_BUILD_ID && pf_build_id_equal(id, &own);
	}
	if (file)
		fclose(file);
	return is_same;
}

static uint64_t read_cached(const struct pf_kernel *kernel, const char *const *dirs,
			    struct pf_kallsyms *ret)
{
	char hex[PF_BUILD_ID_HEX_SIZE];
	char path[PATH_MAX];
	uint64_t landmark = 0;

	pf_build_id_hex(&kernel->build_id, hex);
	for (; kernel->build_id.len && !landmark && *dirs; dirs++) {
		snprintf(path, sizeof(path), "%s/" PF_KERNEL_PATH "/%s/kallsyms", *dirs, hex);
		landmark = read_file(path, kernel->landmark, ret);
	}
	return landmark;
}

static const char *read_symbols(const struct pf_kernel *kernel, const char *const *cache_dirs,
				struct pf_kallsyms *ret)
{
	bool is_running = kernel->build_id.len ? has_running_build_id(&kernel->build_id)
					       : pf_is_running_kernel(kernel->release);

	if (!kernel->landmark_address)
		return "the recording does not say where the kernel was: record as root, or with "
		       "kernel.kptr_restrict=0";

	uint64_t landmark = is_running ? read_file("/proc/kallsyms", kernel->landmark, ret) : 0;

	/* Without a build-id, only the same place shows it to be the same kernel. */
	if (!kernel->build_id.len && landmark && landmark != kernel->landmark_address)
		is_running = false;
	if (!is_running || !landmark)
		landmark = read_cached(kernel, cache_dirs, ret);
	if (landmark) {
		move_by(ret, kernel->landmark_address - landmark);
		return NULL;
	}
	if (is_running)
		return "/proc/kallsyms hides its addresses, and perf has cached no copy: run as "
		       "root";
	return kernel->build_id.len
		       ? "another kernel is running, and no cache has the recorded one's kallsyms: "
			 "give --buildid-dir a copy of the recording host's ~/.debug"
		       : "the recording has no build-id for its kernel, and is not from this boot: "
			 "record to a file, without -z";
}

void pf_kallsyms_read(const struct pf_kernel *kernel, const char *const *cache_dirs,
		      struct pf_kallsyms *ret)
{
	*ret = (struct pf_kallsyms){ 0 };

	const char *obstacle = read_symbols(kernel, cache_dirs, ret);

	if (obstacle)
		pf_kallsyms_deinit(ret);
	ret->obstacle = obstacle;
}

void pf_kallsyms_deinit(struct pf_kallsyms *kallsyms)
{
	for (size_t i = 0; i < kallsyms->count; i++)
		free(kallsyms->symbols[i].name);
	free(kallsyms->symbols);
	*kallsyms = (struct pf_kallsyms){ 0 };
}

const char *pf_kallsyms_find(const struct pf_kallsyms *kallsyms, uint64_t address)
{
	size_t count = PF_COUNT_UP_TO(kallsyms->symbols, kallsyms->count, address, address);

	return count && address - kallsyms->symbols[count - 1].address < LARGEST_FUNCTION
		       ? kallsyms->symbols[count - 1].name
		       : NULL;
}
