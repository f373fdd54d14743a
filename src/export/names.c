#include "export/names.h"

#include <inttypes.h>

#include "process/binaries.h"
#include "process/jit_map.h"
#include "report/text.h"

struct known_source {
	struct pf_key key;
	struct pf_lines *lines;
};

struct known_jit_map {
	struct pf_key key;
	bool is_read;
	struct pf_jit_map map;
};

void pf_namer_init(struct pf_symbols *symbols, struct pf_name_sources places, struct pf_namer *ret)
{
	*ret = (struct pf_namer){ .symbols = symbols, .places = places };
	pf_memo_init(&ret->names);
	pf_memo_init(&ret->sources);
	pf_memo_init(&ret->jit_maps);
}

void pf_namer_deinit(struct pf_namer *namer)
{
	struct known_source *source;
	struct known_jit_map *jit;

	for (size_t at = 0; (source = pf_memo_next(&namer->sources, &at));)
		pf_lines_destroy(source->lines);
	for (size_t at = 0; (jit = pf_memo_next(&namer->jit_maps, &at));)
		pf_jit_map_deinit(&jit->map);
	pf_kallsyms_deinit(&namer->kallsyms);
	pf_memo_deinit(&namer->names);
	pf_memo_deinit(&namer->sources);
	pf_memo_deinit(&namer->jit_maps);
}

/* A function without a symbol goes by its file and start, so a stripped binary keeps its shape. */
static const char *name_in_binary(struct pf_namer *namer, const struct pf_profile_frame *frame)
{
	const char *file = pf_base_name(pf_binary_info(frame->binary)->path);
	struct pf_symbol symbol;
	char name[PF_SYMBOL_NAME_SIZE];

	if (frame->object &&
	    pf_symbols_find(namer->symbols, frame->object, frame->address, &symbol))
		return symbol.name;
	if (strcmp(file, "[vdso]") == 0)
		file = "vdso";
	if (frame->object && pf_object_function_start(frame->object, frame->address, &symbol.start))
		snprintf(name, sizeof(name), "[%s+0x%" PRIx64 "]", file, symbol.start);
	else
		snprintf(name, sizeof(name), "[%s]", file);
	return pf_symbols_intern(namer->symbols, name);
}

static const char *name_in_jit(struct pf_namer *namer, const struct pf_profile_frame *frame)
{
	struct known_jit_map *known = pf_memo_need(
		&namer->jit_maps, &(struct known_jit_map){ .key = PF_KEY(frame->pid, 0) },
		sizeof(*known));

	if (!known)
		return NULL;
	if (!known->is_read)
		pf_jit_map_read(namer->places.symfs, frame->pid, &known->map);
	known->is_read = true;

	const char *name = pf_jit_map_find(&known->map, frame->address);

	return pf_symbols_intern(namer->symbols, name ? name : "[JIT]");
}

static const char *name_in_kernel(struct pf_namer *namer, uint64_t address)
{
	if (address && !namer->has_read_kallsyms) {
		pf_kallsyms_read(namer->places.kernel, namer->places.cache_dirs, &namer->kallsyms);
		namer->has_read_kallsyms = true;
	}

	const char *name = pf_kallsyms_find(&namer->kallsyms, address);

	return pf_symbols_intern(namer->symbols, name ? name : "[kernel]");
}

static const char *name_function(struct pf_namer *namer, const struct pf_profile_frame *frame)
{
	if (frame->kind == PF_CODE_BINARY)
		return name_in_binary(namer, frame);
	if (frame->kind == PF_CODE_JIT)
		return name_in_jit(namer, frame);
	return frame->kind == PF_CODE_KERNEL ? name_in_kernel(namer, frame->address)
					     : pf_symbols_intern(namer->symbols, "[unknown]");
}

/* Returns their number, or 0 if memory is short. */
static size_t read_lines(struct pf_namer *namer, const struct pf_profile_frame *frame,
			 struct pf_source_line ret[PF_MAX_INLINED + 1])
{
	struct known_source *known = pf_memo_need(
		&namer->sources, &(struct known_source){ .key = PF_KEY(frame->object, 0) },
		sizeof(*known));
	char name[PF_SYMBOL_NAME_SIZE];

	if (known && !known->lines)
		known->lines = pf_lines_create(frame->object);

	size_t count = known && known->lines ? pf_lines_at(known->lines, frame->address, ret) : 0;

	if (count && pf_lines_obstacle(known->lines) &&
	    (!namer->unread ||
	     pf_binary_info(frame->binary)->index < pf_binary_info(namer->unread)->index)) {
		namer->unread = frame->binary;
		namer->why_unread = pf_lines_obstacle(known->lines);
	}
	for (size_t i = 0; i < count; i++) {
		pf_demangle(ret[i].function ? ret[i].function : "[inlined]", name);
		ret[i].function = pf_symbols_intern(namer->symbols, name);
		ret[i].file = pf_symbols_intern(namer->symbols, ret[i].file ? ret[i].file : "");
		if (!ret[i].function || !ret[i].file)
			return 0;
	}
	return count;
}

const struct pf_frame_names *pf_namer_name(struct pf_namer *namer,
					   const struct pf_profile_frame *frame, bool reads_dwarf)
{
	struct pf_key key = PF_KEY(frame, reads_dwarf);
	const struct pf_frame_names *known = pf_memo_find(&namer->names, key);
	union {
		struct pf_frame_names names;
		char room[sizeof(*known) + (PF_MAX_INLINED + 1) * sizeof(known->lines[0])];
	} new;

	if (known)
		return known;
	new.names.key = key;
	new.names.lines[0] = (struct pf_source_line){ 0 };
	new.names.count =
		reads_dwarf && frame->object ? read_lines(namer, frame, new.names.lines) : 1;
	if (!new.names.count ||
	    !(new.names.lines[new.names.count - 1].function = name_function(namer, frame)))
		return NULL;
	return pf_memo_add(&namer->names, &new,
			   sizeof(*known) + new.names.count * sizeof(known->lines[0]));
}
