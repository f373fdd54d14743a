/* Messages that follow one another are read as one, so each entry is packed as a profile of its
 * own. */
#include "export/pprof.h"

#include <stdlib.h>

#include "base/array.h"
#include "export/gzip.h"
#include "report/text.h"
#include "src/export/pprof.pb-c.h"

#define MAX_LABELS 5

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
	struct pf_memo strings, mappings, functions, locations;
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

static uint64_t put_mapping(struct writer *w, const struct pf_profile_frame *frame)
{
	const struct pf_segment *segment =
		frame->object ? pf_object_segment(frame->object, frame->address) : NULL;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char hex[PF_BUILD_ID_HEX_SIZE];

	if (!frame->binary ||
	    !assign_id(w, &w->mappings, PF_KEY(frame->binary, segment), &mapping.id))
		return mapping.id;

	const struct pf_binary_info *info = pf_binary_info(frame->binary);

	if (segment) {
		mapping.memory_start = segment->vaddr;
		mapping.memory_limit = segment->vaddr + segment->size;
		mapping.file_offset = segment->file_off;
	}
	pf_build_id_hex(frame->object ? pf_object_build_id(frame->object) : &info->build_id, hex);
	mapping.filename = put_string(w, info->path);
	mapping.build_id = put_string(w, hex);
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	PUT(w, mapping, &mapping);
	return mapping.id;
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
	location.mapping_id = put_mapping(w, frame);
	location.address = frame->address;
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
	uint64_t ids[PF_MAX_FRAMES + 1];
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
	if (row->fate == PF_FATE_COMPLETED)
		add_label(w, &sample, "completed", "true", 0);
	sample.value = w->values;
	sample.n_value = w->value_count;
	own[0] = row->period;
	own[1] = row->samples;
	PUT(w, sample, &sample);
	own[0] = own[1] = 0;
}

static void put_type(struct writer *w, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = put_string(w, name);
	type.unit = put_string(w, unit);
	PUT(w, sample_type, &type);
	w->value_count++;
}

static void put_types(struct writer *w)
{
	const struct pf_report *report = w->selection->report;
	Pprof__Profile defaults = PPROF__PROFILE__INIT;
	char name[PF_SYMBOL_NAME_SIZE];

	for (uint32_t i = 0; i < report->event_count; i++) {
		if (!pf_selection_has(w->selection, i))
			continue;
		w->column_of_event[i] = w->value_count;
		snprintf(name, sizeof(name), "%s_samples", report->events[i].name);
		put_type(w, report->events[i].name,
			 report->events[i].info.is_clock ? "nanoseconds" : "count");
		put_type(w, name, "count");
	}
	defaults.default_sample_type = put_string(w, pf_selection_main_event(w->selection));
	pprof__profile__pack_to_buffer(&defaults, &w->buffer);
}

static int compare_rows(const void *left, const void *right)
{
	const struct pf_profile_row *a = *(const struct pf_profile_row *const *)left;
	const struct pf_profile_row *b = *(const struct pf_profile_row *const *)right;
	const struct pf_profile_stack *x = a->stacks[PF_AFTER];
	const struct pf_profile_stack *y = b->stacks[PF_AFTER];
	const uint64_t keys[][2] = { { a->event, b->event },  { a->pid, b->pid },
				     { a->tid, b->tid },      { a->verdict, b->verdict },
				     { a->fate, b->fate },    { a->samples, b->samples },
				     { a->period, b->period } };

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
static void put_program(struct writer *w)
{
	const struct pf_profile_frame *first = NULL;
	const struct pf_profile_frame *frame;

	for (size_t at = 0; (frame = pf_memo_next(&w->selection->report->profile.frames, &at));)
		if (frame->binary && (!first || pf_profile_compare_frames(frame, first) < 0))
			first = frame;
	if (first)
		put_mapping(w, first);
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
	put_program(w);
	for (size_t i = 0; i < count && !w->lacks_memory; i++)
		put_sample(w, rows[i]);
}

struct pf_error *pf_pprof_write(const struct pf_selection *selection, struct pf_namer *namer,
				FILE *out)
{
	const struct pf_report *report = selection->report;
	const struct pf_profile_row **rows = calloc(report->profile.rows.count + 1, sizeof(*rows));
	struct writer w = {
		.buffer.append = append,
		.selection = selection,
		.namer = namer,
		.column_of_event = calloc(report->event_count + 1, sizeof(*w.column_of_event)),
		.values = calloc(2 * report->event_count + 1, sizeof(*w.values)),
	};
	struct pf_memo *tables[] = { &w.strings, &w.mappings, &w.functions, &w.locations };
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
	return w.lacks_memory ? pf_error_no_memory() : err;
}
