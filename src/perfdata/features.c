#include "perfdata/features.h"

#include <stdlib.h>
#include <string.h>

#define STRING_ALIGN 64

uint8_t *pf_features_reset(struct pf_features *features, unsigned id, size_t size)
{
	uint8_t *bytes = calloc(size + 1, 1);

	if (bytes) {
		free(features->items[id].bytes);
		features->items[id] = (struct pf_feature){ bytes, size };
	}
	return bytes;
}

struct pf_error *pf_features_set(struct pf_features *features, unsigned id, const void *bytes,
				 size_t size)
{
	uint8_t *to = pf_features_reset(features, id, size);

	if (!to)
		return pf_error_no_memory();
	memcpy(to, bytes, size);
	return NULL;
}

static size_t string_size(const char *text)
{
	return sizeof(uint32_t) + PF_ALIGN_UP(strlen(text) + 1, STRING_ALIGN);
}

/* `to` is zeroed. */
static void put_string(uint8_t *to, const char *text)
{
	pf_store_u32(to, (uint32_t)(string_size(text) - sizeof(uint32_t)));
	memcpy(to + sizeof(uint32_t), text, strlen(text) + 1);
}

struct pf_error *pf_features_set_string(struct pf_features *features, unsigned id, const char *text)
{
	uint8_t *to = pf_features_reset(features, id, string_size(text));

	if (!to)
		return pf_error_no_memory();
	put_string(to, text);
	return NULL;
}

void pf_features_remove(struct pf_features *features, unsigned id)
{
	free(features->items[id].bytes);
	features->items[id] = (struct pf_feature){ 0 };
}

void pf_features_deinit(struct pf_features *features)
{
	for (unsigned id = 0; id < PF_FEATURE_COUNT; id++)
		pf_features_remove(features, id);
}

struct pf_cursor pf_features_cursor(const struct pf_features *features, unsigned id)
{
	return (struct pf_cursor){ features->items[id].bytes, features->items[id].size, 0, false };
}

const char *pf_features_string(const struct pf_features *features, unsigned id)
{
	struct pf_cursor cursor = pf_features_cursor(features, id);

	return pf_cursor_string(&cursor);
}

const char *pf_features_pmu_name(const struct pf_features *features, uint32_t type)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_PMU_MAPPINGS);

	for (uint32_t left = pf_cursor_u32(&cursor); left && !cursor.overrun; left--) {
		uint32_t its_type = pf_cursor_u32(&cursor);
		const char *name = pf_cursor_string(&cursor);

		if (its_type == type)
			return name;
	}
	return "";
}

/* Passes one PMU's list of names and values. */
static const char *find_capability(struct pf_cursor *cursor, const char *wanted)
{
	const char *found = "";

	for (uint32_t left = pf_cursor_u32(cursor); left && !cursor->overrun; left--) {
		const char *name = pf_cursor_string(cursor);
		const char *value = pf_cursor_string(cursor);

		if (!strcmp(name, wanted))
			found = value;
	}
	return found;
}

const char *pf_features_core_capability(const struct pf_features *features, const char *name)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_CPU_PMU_CAPS);
	const char *value = find_capability(&cursor, name);

	cursor = pf_features_cursor(features, PF_FEATURE_PMU_CAPS);
	for (uint32_t left = pf_cursor_u32(&cursor); left && !*value && !cursor.overrun; left--) {
		const char *its_value = find_capability(&cursor, name);

		if (!strncmp(pf_cursor_string(&cursor), "cpu", strlen("cpu")))
			value = its_value;
	}
	return value;
}

struct pf_error *pf_features_name_events(const struct pf_features *features,
					 struct pf_events *events)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_EVENT_DESC);
	uint32_t count = pf_cursor_u32(&cursor);
	uint32_t attr_size = pf_cursor_u32(&cursor);
	struct pf_error *err = NULL;

	for (size_t i = 0; !err && i < count && i < events->count; i++) {
		pf_cursor_take(&cursor, attr_size, 1);

		uint32_t id_count = pf_cursor_u32(&cursor);
		const char *name = pf_cursor_string(&cursor);
		const uint8_t *ids = pf_cursor_take(&cursor, id_count, sizeof(uint64_t));

		if (!ids)
			break;

		struct pf_event *event = id_count ? pf_events_find(events, pf_load_u64(ids)) : NULL;

		err = pf_event_rename(event ? event : events->items[i], name);
	}
	return err;
}

struct pf_error *pf_features_add_argument(struct pf_features *features, const char *stem,
					  const char *argument)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_CMDLINE);
	uint32_t claimed = pf_cursor_u32(&cursor);
	uint32_t count = 0;
	size_t end = sizeof(count);

	for (; count < claimed; count++, end = cursor.pos) {
		if (!strncmp(pf_cursor_string(&cursor), stem, strlen(stem)))
			return NULL;
		if (cursor.overrun)
			break;
	}

	size_t size = end + string_size(argument);
	uint8_t *bytes = calloc(size, 1);

	if (!bytes)
		return pf_error_no_memory();
	if (count)
		memcpy(bytes, cursor.bytes, end);
	pf_store_u32(bytes, count + 1);
	put_string(bytes + end, argument);
	pf_features_remove(features, PF_FEATURE_CMDLINE);
	features->items[PF_FEATURE_CMDLINE] = (struct pf_feature){ bytes, size };
	return NULL;
}
