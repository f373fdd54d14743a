#include "perfdata/trailer.h"

#include <stdlib.h>

#include "base/array.h"

static int compare_moves(const void *a, const void *b)
{
	return PF_COMPARE(((const struct pf_move *)a)->from, ((const struct pf_move *)b)->from);
}

void pf_trailer_reindex(struct pf_features *features, const struct pf_move *moves, size_t count)
{
	struct pf_feature *index = &features->items[PF_FEATURE_AUXTRACE];
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_AUXTRACE);
	uint64_t listed = pf_cursor_u64(&cursor);
	const uint8_t *entries = pf_cursor_take(&cursor, listed, sizeof(struct pf_section));
	uint64_t kept = 0;

	if (!entries)
		return;
	for (uint64_t i = 0; count && i < listed; i++) {
		struct pf_section entry;

		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));

		struct pf_move key = { .from = entry.offset };
		const struct pf_move *move =
			bsearch(&key, moves, count, sizeof(key), compare_moves);

		if (!move)
			continue;
		entry.offset = move->to;
		memcpy(index->bytes + sizeof(kept) + kept++ * sizeof(entry), &entry, sizeof(entry));
	}
	pf_store_u64(index->bytes, kept);
	index->size = sizeof(kept) + kept * sizeof(struct pf_section);
}

static struct pf_error *write_features(const struct pf_features *features,
				       struct pf_appender *appender, struct pf_file_header *header)
{
	struct pf_section table[PF_FEATURE_COUNT];
	uint64_t table_offset = appender->offset;
	size_t count = 0;
	struct pf_error *err = NULL;

	memset(header->feature_bits, 0, sizeof(header->feature_bits));
	for (unsigned id = 0; id < PF_FEATURE_COUNT; id++)
		if (pf_features_have(features, id))
			appender->offset += sizeof(*table);
	for (unsigned id = 0; !err && id < PF_FEATURE_COUNT; id++) {
		const struct pf_feature *feature = &features->items[id];

		if (!feature->bytes)
			continue;
		header->feature_bits[id / 8] |= 1U << id % 8;
		table[count++] = (struct pf_section){ appender->offset, feature->size };
		err = pf_appender_write(appender, feature->bytes, feature->size);
	}
	if (err || !count)
		return err;
	return pf_file_write(&appender->file, table_offset, table, count * sizeof(*table));
}

static struct pf_error *write_attrs(const struct pf_events *events, struct pf_appender *appender,
				    struct pf_file_header *header)
{
	struct pf_section ids = { appender->offset, 0 };
	struct pf_error *err = NULL;

	for (size_t i = 0; !err && i < events->count; i++)
		err = pf_appender_write(appender, events->items[i]->ids,
					events->items[i]->id_count * sizeof(uint64_t));
	header->attrs.offset = appender->offset;
	for (size_t i = 0; !err && i < events->count; i++) {
		const struct pf_event *event = events->items[i];

		ids.offset += ids.size;
		ids.size = event->id_count * sizeof(uint64_t);
		err = pf_appender_write(appender, event->raw_attr, event->raw_attr_size);
		if (!err)
			err = pf_appender_write(appender, &ids, sizeof(ids));
	}
	return err;
}

struct pf_error *pf_trailer_write(const struct pf_input *input, struct pf_appender *appender)
{
	struct pf_file_header header = input->header;

	header.data.size = appender->offset - header.data.offset;
	/* Only perf before 3.12 has event types, and it puts them ahead of the data. */
	if (header.event_types.offset > header.data.offset)
		header.event_types = (struct pf_section){ 0 };

	struct pf_error *err = write_features(&input->features, appender, &header);

	if (!err && input->attrs_follow_data)
		err = write_attrs(&input->events, appender, &header);
	return err ? err : pf_file_write(&appender->file, 0, &header, sizeof(header));
}
