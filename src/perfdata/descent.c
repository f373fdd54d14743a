#include "perfdata/descent.h"

#include <string.h>
#include <unistd.h>

#include "perfdata/reader.h"
#include "perfdata/sample.h"
#include "perfdata/writer.h"

struct samples {
	struct pf_input *input;
	struct pf_reader *reader;
	bool has_ended;
	struct pf_sample last;
};

static struct pf_error *open_samples(const char *path, struct samples *ret)
{
	const struct pf_reader_options options = { .salvage = true,
						   .first_pass = true,
						   .skim = true };
	struct pf_error *err = pf_input_open(path, &ret->input);

	return err ? err : pf_reader_create(ret->input, &options, &ret->reader);
}

static void close_samples(struct samples *samples)
{
	pf_reader_destroy(samples->reader);
	pf_input_close(samples->input);
}

static struct pf_error *advance(struct samples *samples)
{
	struct pf_error *err = NULL;
	struct pf_record record;

	for (bool more = true; !err && more;) {
		err = pf_reader_next(samples->reader, &record);
		if (!err && !record.bytes) {
			err = pf_reader_next_part(samples->reader, &more);
		} else if (!err && record.type == PERF_RECORD_SAMPLE && record.event) {
			(void)pf_sample_parse_head(&record, &samples->last);
			return NULL;
		}
	}
	samples->has_ended = true;
	return err;
}

static bool is_same_sample(const struct pf_sample *a, const struct pf_sample *b)
{
	return a->tid == b->tid && a->time == b->time && a->ip == b->ip;
}

static uint64_t first_id(const struct pf_input *input)
{
	const struct pf_events *events = &input->events;

	return events->count && events->items[0]->id_count ? events->items[0]->ids[0] : 0;
}

static bool is_marked(const struct pf_input *input)
{
	const struct pf_feature *command = &input->features.items[PF_FEATURE_CMDLINE];

	return command->bytes &&
	       memmem(command->bytes, command->size, PF_CHANGED_MARK, strlen(PF_CHANGED_MARK));
}

/* The original may have more samples, which --salvage left out, but never fewer. */
static struct pf_error *compare(struct samples *original, struct samples *derived,
				enum pf_comparison comparison, bool *ret)
{
	struct pf_error *err;
	bool agree;

	do {
		err = advance(original);
		if (!err)
			err = advance(derived);
		if (err)
			return err;
		agree = derived->has_ended ||
			(!original->has_ended && is_same_sample(&original->last, &derived->last));
	} while (agree && !derived->has_ended && comparison == PF_ALL_SAMPLES);
	*ret = agree && first_id(original->input) == first_id(derived->input) &&
	       (is_marked(derived->input) || !is_marked(original->input));
	return NULL;
}

static bool may_be_recording(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) &&
	       access(path, R_OK) == 0;
}

struct pf_error *pf_is_original_of(const char *original_path, const char *path,
				   enum pf_comparison comparison, bool *ret)
{
	struct samples original = { 0 };
	struct samples derived = { 0 };

	*ret = false;
	if (!may_be_recording(original_path) || !may_be_recording(path))
		return NULL;

	struct pf_error *err = open_samples(original_path, &original);

	if (!err)
		err = open_samples(path, &derived);
	if (!err)
		err = compare(&original, &derived, comparison, ret);
	close_samples(&original);
	close_samples(&derived);
	if (err && (err->code == PF_ERR_OS || err->code == PF_ERR_NO_MEMORY))
		return err;
	pf_error_destroy(err);
	return NULL;
}
