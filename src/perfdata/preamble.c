#include "perfdata/preamble.h"

#include "base/array.h"
#include "perfdata/sideband.h"

#define WORD sizeof(uint64_t)
/* perf takes a feature one past its last as their end, and gives up on any higher. */
#define USUAL_END_MARK 32
#define FIRST_FOREIGN_FEATURE 64

static struct pf_error *write_padded(struct pf_appender *appender, const void *bytes, size_t size)
{
	static const uint8_t zeros[WORD];
	struct pf_error *err = pf_appender_write(appender, bytes, size);

	return err ? err : pf_appender_write(appender, zeros, PF_ALIGN_UP(size, WORD) - size);
}

static struct pf_error *write_attr(struct pf_appender *appender, const struct pf_event *event)
{
	uint8_t head[PF_RECORD_HEADER_SIZE + PF_MAX_ATTR_SIZE] = { 0 };
	size_t attr_size = PF_ALIGN_UP(event->raw_attr_size, WORD);
	size_t size = PF_RECORD_HEADER_SIZE + attr_size + event->id_count * WORD;

	if (size > PF_RECORD_MAX)
		return pf_error_new(
			PF_ERR_LIMIT,
			"an event has %zu ids, too many for pipe format: write to a file",
			event->id_count);
	pf_record_put_header(head, PF_RECORD_ATTR, 0, size);
	memcpy(head + PF_RECORD_HEADER_SIZE, event->raw_attr, event->raw_attr_size);
	/* Here nothing else says where the ids start. */
	pf_store_u32(head + PF_RECORD_HEADER_SIZE + offsetof(struct perf_event_attr, size),
		     (uint32_t)attr_size);

	struct pf_error *err = pf_appender_write(appender, head, PF_RECORD_HEADER_SIZE + attr_size);

	return err ? err : pf_appender_write(appender, event->ids, event->id_count * WORD);
}

struct pf_error *pf_preamble_write_feature(struct pf_appender *appender, unsigned id,
					   const void *bytes, size_t size)
{
	uint8_t head[PF_RECORD_HEADER_SIZE + WORD];

	/* No padding: perf tells the versions of some features apart by their size. */
	pf_record_put_header(head, PF_RECORD_FEATURE, 0, sizeof(head) + size);
	pf_store_u64(head + PF_RECORD_HEADER_SIZE, id);

	struct pf_error *err = pf_appender_write(appender, head, sizeof(head));

	return err ? err : pf_appender_write(appender, bytes, size);
}

/* Two have records of their own, and two describe a layout that a pipe does not have. */
static bool has_feature_record(unsigned id)
{
	return id != PF_FEATURE_TRACING_DATA && id != PF_FEATURE_BUILD_ID &&
	       id != PF_FEATURE_AUXTRACE && id != PF_FEATURE_DIR_FORMAT;
}

/*
 * What is the end mark to older perf is CPU_DOMAIN_INFO to newer, which warns unless it has a
 * version, a most of domains, and for each CPU its number and its count of domains.
 */
static struct pf_error *write_usual_end_mark(struct pf_appender *appender,
					     const struct pf_features *features)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_NRCPUS);
	const uint8_t *available = pf_cursor_take(&cursor, sizeof(uint32_t), 1);
	uint8_t domains[PF_MAX_PIPE_FEATURE] = { 0 };
	size_t cpus = available ? PF_MIN(pf_load_u32(available), sizeof(domains) / WORD - 1) : 0;

	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		pf_store_u32(domains + (cpu + 1) * WORD, cpu);
	return pf_preamble_write_feature(appender, USUAL_END_MARK, domains, (cpus + 1) * WORD);
}

static struct pf_error *write_features(struct pf_appender *appender,
				       const struct pf_features *features, size_t *left_out)
{
	unsigned end_mark = USUAL_END_MARK;
	struct pf_error *err = NULL;

	for (unsigned id = 1; !err && id < PF_FEATURE_COUNT; id++) {
		const struct pf_feature *feature = &features->items[id];

		if (!feature->size || !has_feature_record(id))
			continue;
		if (feature->size > PF_MAX_PIPE_FEATURE || id >= FIRST_FOREIGN_FEATURE) {
			++*left_out;
			continue;
		}
		err = pf_preamble_write_feature(appender, id, feature->bytes, feature->size);
		end_mark = PF_MAX(end_mark, id + 1);
	}
	if (err)
		return err;
	return end_mark == USUAL_END_MARK ? write_usual_end_mark(appender, features)
					  : pf_preamble_write_feature(appender, end_mark, "", 0);
}

static struct pf_error *write_tracing_data(struct pf_appender *appender,
					   const struct pf_feature *feature)
{
	uint8_t head[PF_RECORD_HEADER_SIZE + WORD];

	pf_record_put_header(head, PF_RECORD_TRACING_DATA, 0, sizeof(head));
	pf_store_u64(head + PF_RECORD_HEADER_SIZE, PF_ALIGN_UP(feature->size, WORD));

	struct pf_error *err = pf_appender_write(appender, head, sizeof(head));

	return err ? err : write_padded(appender, feature->bytes, feature->size);
}

static struct pf_error *write_build_ids(struct pf_appender *appender,
					const struct pf_features *features)
{
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_BUILD_ID);
	struct pf_build_id_entry entry;
	struct pf_error *err = NULL;

	while (!err && pf_build_id_entry_next(&cursor, &entry)) {
		uint8_t head[PF_RECORD_HEADER_SIZE];

		if (entry.size > PF_RECORD_MAX)
			continue;
		pf_record_put_header(head, PF_RECORD_BUILD_ID,
				     pf_load_u16(entry.bytes + PF_RECORD_MISC_AT),
				     PF_ALIGN_UP(entry.size, WORD));
		err = pf_appender_write(appender, head, sizeof(head));
		if (!err)
			err = write_padded(appender, entry.bytes + sizeof(head),
					   entry.size - sizeof(head));
	}
	return err;
}

struct pf_error *pf_preamble_write(const struct pf_input *input, struct pf_appender *appender,
				   size_t *ret_left_out)
{
	const struct pf_features *features = &input->features;
	uint8_t magic[PF_PIPE_HEADER_SIZE] = PF_MAGIC;

	*ret_left_out = 0;
	pf_store_u64(magic + PF_MAGIC_SIZE, sizeof(magic));

	struct pf_error *err = pf_appender_write(appender, magic, sizeof(magic));

	if (input->is_pipe_format)
		return err;
	for (size_t i = 0; !err && i < input->events.count; i++)
		err = write_attr(appender, input->events.items[i]);
	if (!err)
		err = write_features(appender, features, ret_left_out);
	if (!err && pf_features_have(features, PF_FEATURE_TRACING_DATA))
		err = write_tracing_data(appender, &features->items[PF_FEATURE_TRACING_DATA]);
	return err ? err : write_build_ids(appender, features);
}
