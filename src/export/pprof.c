/* Messages that follow one another are read as one, so each entry is packed as a profile of its
 * own. */
#include "export/pprof.h"

#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "export/gzip.h"
#include "report/text.h"
#include "src/export/pprof.pb-c.h"

#define MAX_LABELS 5
#define PAGE 4096
/* Above all JIT code, and below the kernel. */
#define FIRST_PLACE (UINT64_C(1) << 56)
#define PLACE_BITS 36
#define MOST_UNMOVED 1000
#define NANOSECONDS INT64_C(1000000000)

/* It is written last, when its locations are known. */
struct mapping {
	const struct pf_profile_frame *frame; /* any in it */
	struct pf_segment pages;
	uint64_t moved_by;
	bool lacks_names;
	bool has_lines;
};

/* Ids are given in the order of first use, from 1. */
struct known {
	struct pf_key key;
	uint64_t id;
};

struct writer {
	ProtobufCBuffer buffer; /* first, so that its callback finds the rest */
	struct pf_gzip gzip;
	const struct pf_selection *selection;
	struct pf_namer *namer;
	const struct pf_pprof_options *options;
	struct pf_memo strings, mapping_ids, functions, locations;
	struct mapping *mappings; /* by id, from 1 */
	size_t mapping_capacity;
	size_t *column_of_event;
	uint64_t *values;
	size_t value_count;
	bool lacks_memory;
};

#define PUT(w, field, entry)                                                                       \
	do {                                                                                       \
		Pprof__Profile part = PPROF__PROFILE__INIT;                                        \
		part.n_##field = 1;                                                                \
		part.field = (__typeof__(*part.field)[]){ entry };                                 \
		pprof__profile__pack_to_buffer(&part, &(w)->buffer);                               \
	} while (0)

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	pf_gzip_write(&((struct writer *)buffer)->gzip, bytes, size);
}

/* True if the key is new, and its entry is still to be written. */
static bool assign_id(struct writer *w, struct pf_memo *ids, struct pf_key key, uint64_t *ret)
{
	uint64_t next = ids->count + 1;
	const struct known *known = pf_memo_need(ids, &(struct known){ key, next }, sizeof(*known));

	w->lacks_memory |= !known;
	*ret = known ? known->id : 0;
	return *ret == next;
}

/* The format's strings must be UTF-8, and pprof prints them as they are. */
static int64_t put_string(struct writer *w, const char *text)
{
	const char *interned = pf_symbols_intern(w->namer->symbols, text ? text : "");
	uint64_t id = 0;

	if (interned && assign_id(w, &w->strings, PF_KEY(interned, 0), &id)) {
		char *escaped = pf_text_escape(interned, PF_TEXT_PLAIN);

		if (escaped)
			PUT(w, string_table, escaped);
		w->lacks_memory |= !escaped;
		free(escaped);
	}
	w->lacks_memory |= !interned;
	return (int64_t)id - 1;
}

/* As the kernel maps them. Without the binary, an offset stands for each vaddr. */
static struct pf_segment pages_of(const struct pf_profile_frame *frame)
{
	const struct pf_segment *segment =
		frame->object ? pf_object_segment(frame->object, frame->address) : NULL;
	uint64_t before = segment ? segment->file_off % PAGE : 0;

	return segment ? (struct pf_segment){ segment->vaddr - before, segment->file_off - before,
					      .size = segment->size + before }
		       : (struct pf_segment){ frame->mapped_offset, frame->mapped_offset,
					      .size = frame->mapped_size };
}

static bool is_taken(const struct writer *w, uint64_t id, struct pf_segment pages)
{
	for (const struct mapping *other = w->mappings + 1;
	     other < w->mappings + PF_MIN(id, MOST_UNMOVED); other++)
		if (!other->moved_by && pages.vaddr < other->pages.vaddr + other->pages.size &&
		    other->pages.vaddr < pages.vaddr + pages.size)
			return true;
	return id >= MOST_UNMOVED;
}

/* 0 if it has none. */
static uint64_t mapping_id_of(struct writer *w, const struct pf_profile_frame *frame)
{
	struct pf_segment pages = pages_of(frame);
	uint64_t id = 0;

	if (!frame->binary)
		return 0;
	if (!PF_RESERVE(w->mappings, w->mapping_capacity, w->mapping_ids.count + 2))
		w->lacks_memory = true;
	else if (assign_id(w, &w->mapping_ids,
			   PF_KEY(frame->binary, pf_hash_mix(pages.vaddr, pages.size << 32)), &id))
		w->mappings[id] = (struct mapping){
			frame, pages,
			.moved_by = is_taken(w, id, pages) ? FIRST_PLACE + (id << PLACE_BITS) : 0
		};
	return id;
}

/* pprof looks for the names of a mapping only if that claims to have none. */
static void put_mapping(struct writer *w, uint64_t id)
{
	const struct mapping *seen = &w->mappings[id];
	const struct pf_profile_frame *frame = seen->frame;
	const struct pf_binary_info *info = pf_binary_info(frame->binary);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char hex[PF_BUILD_ID_HEX_SIZE];

	mapping.id = id;
	mapping.memory_start = seen->moved_by + seen->pages.vaddr;
	mapping.memory_limit = mapping.memory_start + seen->pages.size;
	mapping.file_offset = seen->pages.file_off;
	pf_build_id_hex(frame->object ? pf_object_build_id(frame->object) : &info->build_id, hex);
	mapping.filename = put_string(w, info->path);
	mapping.build_id = put_string(w, hex);
	mapping.has_functions = !seen->lacks_names || !pf_object_is_stripped(frame->object);
	mapping.has_filenames = mapping.has_functions && seen->has_lines;
	mapping.has_line_numbers = mapping.has_inline_frames = mapping.has_filenames;
	PUT(w, mapping, &mapping);
}

static uint64_t put_function(struct writer *w, const struct pf_source_line *line)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;

	if (assign_id(w, &w->functions, PF_KEY(line->function, line->file), &function.id)) {
		/* pprof would shorten a name that equals the system's. */
		function.name = put_string(w, line->function);
		function.filename = put_string(w, line->file);
		PUT(w, function, &function);
	}
	return function.id;
}

static uint64_t put_location(struct writer *w, const struct pf_profile_frame *frame)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line lines[PF_MAX_INLINED + 1];
	Pprof__Line *pointers[PF_MAX_INLINED + 1];

	if (!assign_id(w, &w->locations, PF_KEY(frame, 0), &location.id))
		return location.id;

	const struct pf_frame_names *names = pf_namer_name(w->namer, frame, true);

	w->lacks_memory |= !names;
	location.mapping_id = mapping_id_of(w, frame);
	location.address = frame->address;
	if (names && location.mapping_id) {
		struct mapping *mapping = &w->mappings[location.mapping_id];

		location.address += mapping->moved_by;
		mapping->lacks_names |= names->lines[names->count - 1].function[0] == '[';
		mapping->has_lines |= names->lines[0].line != 0;
	}
	location.line = pointers;
	location.n_line = names ? names->count : 0;
	for (size_t i = 0; i < location.n_line; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = put_function(w, &names->lines[i]);
		lines[i].line = names->lines[i].line;
	}
	PUT(w, location, &location);
	return location.id;
}

static void add_label(struct writer *w, Pprof__Sample *sample, const char *key, const char *text,
		      uint32_t number)
{
	Pprof__Label *label = sample->label[sample->n_label++];

	pprof__label__init(label);
	label->key = put_string(w, key);
	label->str = put_string(w, text);
	label->num = number;
}

static void put_sample(struct writer *w, const struct pf_profile_row *row)
{
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t ids[2 * PF_MAX_FRAMES]; /* in user mode, and in the kernel */
	Pprof__Label labels[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
	uint64_t *own = &w->values[w->column_of_event[row->event]];

	for (size_t i = 0; i < MAX_LABELS; i++)
		pointers[i] = &labels[i];
	sample.location_id = ids;
	sample.label = pointers;
	for (const struct pf_profile_stack *stack = row->stacks[PF_AFTER]; stack;
	     stack = stack->callers)
		ids[sample.n_location_id++] = put_location(w, stack->leaf);
	add_label(w, &sample, "pid", NULL, row->pid);
	add_label(w, &sample, "tid", NULL, row->tid);
	if (row->comm[0])
		add_label(w, &sample, "comm", row->comm, 0);
	if (row->verdict != PF_VERDICT_COUNT)
		add_label(w, &sample, "verdict", pf_verdict_name(row->verdict), 0);
	if (row->is_completed)
		add_label(w, &sample, "completed", "true", 0);
	sample.value = w->values;
	sample.n_value = w->value_count;
	own[0] = pf_selection_period(w->selection, row);
	own[1] = row->samples;
	PUT(w, sample, &sample);
	own[0] = own[1] = 0;
}

/* Parca and Pyroscope split a name at its colons. */
static Pprof__ValueType type_of(struct writer *w, const struct pf_event_report *event,
				bool counts_samples)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	char name[PF_SYMBOL_NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s", event->name, counts_samples ? "_samples" : "");
	for (char *colon = name; w->options->has_plain_names && (colon = strchr(colon, ':'));)
		*colon = '_';
	type.type = put_string(w, name);
	type.unit =
		put_string(w, event->info.is_clock && !counts_samples ? "nanoseconds" : "count");
	return type;
}

/* The recording ended when it was last written. */
static void put_defaults(struct writer *w, uint32_t event)
{
	const struct pf_report *report = w->selection->report;
	const struct pf_sample_counts *counts = &report->merged.events[event];
	Pprof__ValueType type = type_of(w, &report->events[event], false);
	Pprof__Profile defaults = PPROF__PROFILE__INIT;
	struct timespec end = w->options->end;

	if (!end.tv_sec)
		timespec_get(&end, TIME_UTC);
	defaults.default_sample_type = type.type;
	defaults.period_type = &type;
	defaults.period = (int64_t)(counts->period / counts->samples);
	defaults.duration_nanos =
		(int64_t)PF_MIN(report->profile.last_time - report->profile.first_time, INT64_MAX);
	defaults.time_nanos = (int64_t)((uint64_t)end.tv_sec * NANOSECONDS + (uint64_t)end.tv_nsec -
					(uint64_t)defaults.duration_nanos);
	pprof__profile__pack_to_buffer(&defaults, &w->buffer);
}

static void put_types(struct writer *w)
{
	const struct pf_report *report = w->selection->report;

	for (uint32_t i = 0; i < report->event_count; i++) {
		if (!pf_selection_has(w->selection, i))
			continue;

		Pprof__ValueType types[] = { type_of(w, &report->events[i], false),
					     type_of(w, &report->events[i], true) };

		w->column_of_event[i] = w->value_count;
		w->value_count += PF_ARRAY_SIZE(types);
		PUT(w, sample_type, &types[0]);
		PUT(w, sample_type, &types[1]);
		if (report->events[i].name == pf_selection_main_event(w->selection))
			put_defaults(w, i);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct pf_profile_row *a = *(const struct pf_profile_row *const *)left;
	const struct pf_profile_row *b = *(const struct pf_profile_row *const *)right;
	const struct pf_profile_stack *x = a->stacks[PF_AFTER];
	const struct pf_profile_stack *y = b->stacks[PF_AFTER];
	const uint64_t keys[][2] = { { a->event, b->event },
				     { a->pid, b->pid },
				     { a->tid, b->tid },
				     { a->verdict, b->verdict },
				     { a->fate, b->fate },
				     { a->samples, b->samples },
				     { a->is_completed, b->is_completed },
				     { a->period_halves[0], b->period_halves[0] },
				     { a->period_halves[1], b->period_halves[1] } };

	for (; x && y && x != y; x = x->callers, y = y->callers)
		if (x->leaf != y->leaf)
			return pf_profile_compare_frames(x->leaf, y->leaf);
	if (x != y)
		return x ? 1 : -1;
	for (size_t i = 0; i < PF_ARRAY_SIZE(keys); i++)
		if (keys[i][0] != keys[i][1])
			return PF_COMPARE(keys[i][0], keys[i][1]);
	return strcmp(a->comm, b->comm);
}

/* pprof names a profile after its first mapping, so that is the binary that was mapped first. */
static void find_program(struct writer *w)
{
	const struct pf_profile_frame *first = NULL;
	const struct pf_profile_frame *frame;

	for (size_t at = 0; (frame = pf_memo_next(&w->selection->report->profile.frames, &at));)
		if (frame->binary && (!first || pf_profile_compare_frames(frame, first) < 0))
			first = frame;
	if (first)
		mapping_id_of(w, first);
}

static void put_profile(struct writer *w, const struct pf_profile_row **rows)
{
	const struct pf_profile_row *row;
	size_t count = 0;

	for (size_t at = 0; (row = pf_memo_next(&w->selection->report->profile.rows, &at));)
		if (pf_selection_has(w->selection, row->event))
			rows[count++] = row;
	pf_array_sort(rows, count, sizeof(*rows), compare_rows);
	put_string(w, "");
	put_types(w);
	find_program(w);
	for (size_t i = 0; i < count && !w->lacks_memory; i++)
		put_sample(w, rows[i]);
	for (uint64_t id = 1; id <= w->mapping_ids.count && !w->lacks_memory; id++)
		put_mapping(w, id);
}

struct pf_error *pf_pprof_write(const struct pf_selection *selection, struct pf_namer *namer,
				const struct pf_pprof_options *options, FILE *out)
{
	const struct pf_report *report = selection->report;
	const struct pf_profile_row **rows = calloc(report->profile.rows.count + 1, sizeof(*rows));
	struct writer w = {
		.buffer.append = append,
		.selection = selection,
		.namer = namer,
		.options = options,
		.column_of_event = calloc(report->event_count + 1, sizeof(*w.column_of_event)),
		.values = calloc(2 * report->event_count + 1, sizeof(*w.values)),
	};
	struct pf_memo *tables[] = { &w.strings, &w.mapping_ids, &w.functions, &w.locations };
	bool has_room = rows && w.column_of_event && w.values;
	struct pf_error *err = has_room ? pf_gzip_begin(out, &w.gzip) : pf_error_no_memory();

	for (size_t i = 0; i < PF_ARRAY_SIZE(tables); i++)
		pf_memo_init(tables[i]);
	if (has_room && !err) {
		put_profile(&w, rows);
		pf_gzip_end(&w.gzip);
	}
	for (size_t i = 0; i < PF_ARRAY_SIZE(tables); i++)
		pf_memo_deinit(tables[i]);
	free(rows);
	free(w.column_of_event);
	free(w.values);
	free(w.mappings);
	return w.lacks_memory ? pf_error_no_memory() : err;
}
