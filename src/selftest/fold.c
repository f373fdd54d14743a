#include "selftest/fold.h"

#include <string.h>

#include "base/array.h"
#include "perfdata/packer.h"
#include "perfdata/reader.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"
#include "perfdata/writer.h"

struct folder {
	struct pf_truth *truth;
	struct pf_input *input;
	struct pf_reader *reader;
	struct pf_packer *packer;
	struct pf_writer *writer;
	struct pf_block block;
};

static bool is_in_copy(const struct pf_truth *truth, uint64_t address)
{
	return address - PF_ARENA < truth->contexts->count * PF_STRIDE;
}

/* Addresses are in the IP, the registers, the dump, the chain, the branches and the raw data. */
static void fold_words(const struct pf_truth *truth, struct pf_record *record)
{
	for (size_t at = PF_RECORD_HEADER_SIZE; at + sizeof(uint64_t) <= record->size;
	     at += sizeof(uint64_t)) {
		uint64_t word = pf_load_u64(record->bytes + at);

		if (is_in_copy(truth, word))
			pf_store_u64(record->bytes + at, PF_ARENA + (word - PF_ARENA) % PF_STRIDE);
	}
}

static struct pf_error *fold_sample(struct pf_truth *truth, struct pf_record *record)
{
	bool is_user = record->event && pf_record_cpumode(record) == PERF_RECORD_MISC_USER;
	struct pf_sample sample;

	truth->user_samples += is_user;
	if (!is_user || pf_sample_parse(record, &sample) || sample.is_opaque ||
	    !is_in_copy(truth, sample.ip)) {
		record->size = 0;
		return NULL;
	}
	if (!PF_RESERVE(truth->samples, truth->capacity, truth->count + 1))
		return pf_error_no_memory();
	truth->samples[truth->count++] = (struct pf_true_sample){
		sample.time,
		sample.pid,
		sample.tid,
		(sample.ip - PF_ARENA) % PF_STRIDE,
		&truth->contexts->items[(sample.ip - PF_ARENA) / PF_STRIDE],
	};
	/* What lies past the stack is from earlier samples, which may have dumped the environment.
	 */
	memset(record->bytes + sample.dump_at + sample.dump_len, 0,
	       sample.dump_size - sample.dump_len);
	fold_words(truth, record);
	return NULL;
}

/* The name is padded to whole words, and what follows it moves up. */
static void fold_mapping(struct pf_record *record)
{
	static const char name[2 * sizeof(uint64_t)] = PF_WORKLOAD_PATH;
	struct pf_sideband mapping;
	bool is_first_copy = pf_sideband_parse(record, &mapping) && mapping.start == PF_ARENA &&
			     mapping.executable;
	size_t at = is_first_copy ? (size_t)((const uint8_t *)mapping.name - record->bytes) : 0;
	size_t room = is_first_copy
			      ? (strlen(mapping.name) / sizeof(uint64_t) + 1) * sizeof(uint64_t)
			      : 0;

	if (room < sizeof(name) || at + room > record->size) {
		record->size = 0;
		return;
	}
	memcpy(record->bytes + at, name, sizeof(name));
	memmove(record->bytes + at + sizeof(name), record->bytes + at + room,
		record->size - at - room);
	record->size -= (uint32_t)(room - sizeof(name));
	pf_store_u16(record->bytes + PF_RECORD_SIZE_AT, (uint16_t)record->size);
}

static struct pf_error *fold_record(struct pf_truth *truth, struct pf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return fold_sample(truth, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		fold_mapping(record);
		break;
	case PF_RECORD_CALLCHAIN_DEFERRED:
		fold_words(truth, record);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PF_RECORD_FINISHED_ROUND:
		break;
	default:
		record->size = 0;
	}
	return NULL;
}

static struct pf_error *fold_block(struct folder *f, bool *ret_is_last)
{
	const struct pf_compression_feature none = { 0 };
	struct pf_error *err = pf_block_reset(&f->block, 0);

	while (!err && !*ret_is_last && !pf_block_is_full(&f->block)) {
		struct pf_record record;

		err = pf_reader_next(f->reader, &record);
		*ret_is_last = err || !record.bytes;
		if (!*ret_is_last)
			err = pf_block_add(&f->block, &record);
	}
	for (size_t i = 0; !err && i < f->block.count; i++)
		err = fold_record(f->truth, &f->block.records[i]);
	if (!err)
		err = pf_packer_pack(f->packer, &f->block, &none);
	return err ? err : pf_writer_put(f->writer, &f->block, &none);
}

static void keep_needed_features(struct pf_features *features, struct pf_machine *ret)
{
	static const bool is_needed[PF_FEATURE_COUNT] = {
		[PF_FEATURE_OSRELEASE] = true,	  [PF_FEATURE_VERSION] = true,
		[PF_FEATURE_ARCH] = true,	  [PF_FEATURE_NRCPUS] = true,
		[PF_FEATURE_CPUDESC] = true,	  [PF_FEATURE_CPUID] = true,
		[PF_FEATURE_EVENT_DESC] = true,	  [PF_FEATURE_PMU_MAPPINGS] = true,
		[PF_FEATURE_CPU_PMU_CAPS] = true, [PF_FEATURE_PMU_CAPS] = true,
	};

	for (unsigned id = 0; id < PF_FEATURE_COUNT; id++)
		if (!is_needed[id])
			pf_features_remove(features, id);
	snprintf(ret->processor, sizeof(ret->processor), "%s",
		 pf_features_string(features, PF_FEATURE_CPUDESC));
	snprintf(ret->kernel, sizeof(ret->kernel), "%s",
		 pf_features_string(features, PF_FEATURE_OSRELEASE));
	snprintf(ret->perf, sizeof(ret->perf), "%s",
		 pf_features_string(features, PF_FEATURE_VERSION));
}

struct pf_error *pf_fold(const char *recorded, const char *folded, struct pf_truth *truth,
			 struct pf_machine *ret)
{
	struct pf_scratch scratch = { 0 };
	const struct pf_writer_options output = { folded, .compression = PF_COMPRESSION_NONE,
						  .scratch = &scratch };
	struct folder f = { .truth = truth };
	struct pf_written written;
	struct pf_error *err = pf_input_open(recorded, &f.input);

	if (!err)
		err = pf_reader_create(f.input, &(struct pf_reader_options){ .first_pass = true },
				       &f.reader);
	if (!err)
		err = pf_packer_create(PF_COMPRESSION_NONE, &f.packer);
	if (!err)
		err = pf_writer_open(f.input, &output, &f.writer);
	if (!err)
		err = pf_writer_begin(f.writer);
	for (bool is_last = false; !err && !is_last;)
		err = fold_block(&f, &is_last);
	if (!err) {
		keep_needed_features(&f.input->features, ret);
		err = pf_writer_finish(f.writer, &written);
	}
	pf_truth_sort(truth);
	pf_block_deinit(&f.block);
	pf_writer_destroy(f.writer);
	pf_packer_destroy(f.packer);
	pf_reader_destroy(f.reader);
	pf_input_close(f.input);
	return pf_error_in(err, recorded);
}
