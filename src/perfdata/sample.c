#include "perfdata/sample.h"

#include "perfdata/cursor.h"

#define WORD sizeof(uint64_t)
#define BRANCH_SIZE (3 * WORD)

static void skip_fields(struct pf_cursor *cursor, uint64_t present)
{
	pf_cursor_take(cursor, (uint64_t)__builtin_popcountll(present), WORD);
}

static const char *parse_head(struct pf_cursor *cursor, const struct pf_record *record,
			      struct pf_sample *ret)
{
	uint64_t type = record->event->attr.sample_type;

	*cursor = (struct pf_cursor){ record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };
	*ret = (struct pf_sample){ .pid = UINT32_MAX, .tid = UINT32_MAX };
	skip_fields(cursor, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		ret->ip = pf_cursor_u64(cursor);
	if (type & PERF_SAMPLE_TID) {
		ret->pid = pf_cursor_u32(cursor);
		ret->tid = pf_cursor_u32(cursor);
	}
	if (type & PERF_SAMPLE_TIME)
		ret->time = pf_cursor_u64(cursor);
	if (type & PERF_SAMPLE_ADDR)
		ret->data_address = pf_cursor_u64(cursor);
	skip_fields(cursor, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	ret->period = type & PERF_SAMPLE_PERIOD ? pf_cursor_u64(cursor)
						: record->event->attr.sample_period;
	return cursor->overrun ? "a sample is too short for its event's fields" : NULL;
}

const char *pf_sample_parse_head(const struct pf_record *record, struct pf_sample *ret)
{
	struct pf_cursor cursor;

	return parse_head(&cursor, record, ret);
}

static void skip_counters(struct pf_cursor *cursor, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? pf_cursor_u64(cursor) : 1;
	size_t each = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PF_FORMAT_LOST));

	skip_fields(cursor,
		    format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	pf_cursor_take(cursor, count, each * WORD);
}

static void parse_branches(struct pf_cursor *cursor, uint64_t type, struct pf_sample *sample)
{
	sample->branch_count = pf_cursor_u64(cursor);
	skip_fields(cursor, type & PF_BRANCH_HW_INDEX);
	sample->branches_at = cursor->pos;
	pf_cursor_take(cursor, sample->branch_count, BRANCH_SIZE);
	if (type & PF_BRANCH_COUNTERS)
		pf_cursor_take(cursor, sample->branch_count, WORD);
}

static void skip_registers(struct pf_cursor *cursor, uint64_t abi, uint64_t mask)
{
	if (abi)
		skip_fields(cursor, mask);
	if (!(abi & PF_REGS_ABI_SIMD))
		return;

	uint64_t vectors = pf_cursor_u64(cursor);
	uint64_t vector_words = pf_cursor_u64(cursor);
	uint64_t predicates = pf_cursor_u64(cursor);
	uint64_t predicate_words = pf_cursor_u64(cursor);

	if ((vectors | vector_words | predicates | predicate_words) > UINT16_MAX)
		cursor->overrun = true;
	pf_cursor_take(cursor, vectors * vector_words + predicates * predicate_words, WORD);
}

static const char *parse_dump(struct pf_cursor *cursor, struct pf_sample *sample)
{
	sample->dump_size = pf_cursor_u64(cursor);
	sample->dump_at = cursor->pos;
	if (sample->dump_size) {
		pf_cursor_take(cursor, sample->dump_size, 1);
		sample->dump_len = pf_cursor_u64(cursor);
	}
	if (cursor->overrun)
		return "a sample ends inside its user registers or stack dump";
	if (sample->dump_len > sample->dump_size)
		return "a sample claims more stack than its dump holds";
	return NULL;
}

static bool tail_fits_exactly(struct pf_cursor *cursor, const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;

	if (type & (PERF_SAMPLE_WEIGHT | PF_SAMPLE_WEIGHT_STRUCT))
		pf_cursor_u64(cursor);
	skip_fields(cursor, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (type & PERF_SAMPLE_REGS_INTR)
		skip_registers(cursor, pf_cursor_u64(cursor), attr->sample_regs_intr);
	skip_fields(cursor, type & (PERF_SAMPLE_PHYS_ADDR | PF_SAMPLE_CGROUP |
				    PF_SAMPLE_DATA_PAGE_SIZE | PF_SAMPLE_CODE_PAGE_SIZE));
	if (type & PERF_SAMPLE_AUX)
		pf_cursor_take(cursor, pf_cursor_u64(cursor), 1);
	return !cursor->overrun && cursor->pos == cursor->size;
}

/* From a copy of the cursor. After an empty dump, the kernel puts the later fields a word late. */
static uint64_t data_source_at(struct pf_cursor tail, uint64_t type, const struct pf_sample *sample)
{
	if (!(type & PERF_SAMPLE_DATA_SRC) || (type & PERF_SAMPLE_STACK_USER && !sample->dump_size))
		return 0;
	if (type & (PERF_SAMPLE_WEIGHT | PF_SAMPLE_WEIGHT_STRUCT))
		pf_cursor_u64(&tail);
	return pf_cursor_u64(&tail);
}

static const char *parse_body(struct pf_cursor *cursor, const struct perf_event_attr *attr,
			      struct pf_sample *sample)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		skip_counters(cursor, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_count = pf_cursor_u64(cursor);
		sample->callchain_at = cursor->pos;
		pf_cursor_take(cursor, sample->callchain_count, WORD);
	}
	if (cursor->overrun)
		return "a sample ends inside its counters or callchain";
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = pf_cursor_u32(cursor);
		sample->raw_at = cursor->pos;
		pf_cursor_take(cursor, sample->raw_size, 1);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		parse_branches(cursor, attr->branch_sample_type, sample);
	if (cursor->overrun)
		return "a sample ends inside its raw data or branch stack";
	if (type & PERF_SAMPLE_REGS_USER) {
		sample->abi = pf_cursor_u64(cursor);
		sample->regs_at = cursor->pos;
		skip_registers(cursor, sample->abi, attr->sample_regs_user);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		return parse_dump(cursor, sample);
	return cursor->overrun ? "a sample ends inside its user registers" : NULL;
}

const char *pf_sample_parse(const struct pf_record *record, struct pf_sample *ret)
{
	const struct pf_event *event = record->event;
	struct pf_cursor cursor;
	const char *fault = parse_head(&cursor, record, ret);
	struct pf_sample head = *ret;

	if (fault)
		return fault;
	if (!event->is_opaque) {
		fault = parse_body(&cursor, &event->attr, ret);
		ret->data_source = data_source_at(cursor, event->attr.sample_type, ret);
		if (ret->abi <= PERF_SAMPLE_REGS_ABI_64)
			return fault;
		/* The SIMD layout changed between drafts: trust it only where it adds up. */
		if (!fault && ret->abi < 2 * (uint64_t)PF_REGS_ABI_SIMD &&
		    tail_fits_exactly(&cursor, &event->attr))
			return NULL;
	}
	*ret = head;
	ret->is_opaque = true;
	return NULL;
}

uint8_t *pf_sample_register(const struct pf_record *record, const struct pf_sample *sample,
			    unsigned number)
{
	uint64_t mask = record->event->attr.sample_regs_user;
	uint64_t bit = UINT64_C(1) << number;

	if (!sample->abi || !(mask & bit))
		return NULL;
	return record->bytes + sample->regs_at +
	       (size_t)__builtin_popcountll(mask & (bit - 1)) * WORD;
}

void pf_sample_registers(const struct pf_record *record, const struct pf_sample *sample,
			 const uint8_t *ret[PF_SAMPLE_GENERAL_REGISTERS])
{
	uint64_t mask = sample->abi ? record->event->attr.sample_regs_user : 0;
	const uint8_t *next = record->bytes + sample->regs_at;

	for (unsigned number = 0; number < PF_SAMPLE_GENERAL_REGISTERS; number++, mask >>= 1) {
		ret[number] = mask & 1 ? next : NULL;
		next += (mask & 1) * WORD;
	}
}

void pf_sample_set_dump(struct pf_record *record, const struct pf_sample *sample,
			const uint8_t *dump, size_t len)
{
	if (!sample->dump_size)
		return;
	memcpy(record->bytes + sample->dump_at, dump, sample->dump_size);
	pf_store_u64(record->bytes + sample->dump_at + sample->dump_size, len);
	record->changed = true;
}

void pf_sample_wipe_dump(struct pf_record *record, const struct pf_sample *sample)
{
	memset(record->bytes + sample->dump_at, 0, sample->dump_size + WORD);
	record->changed = true;
}

static size_t entries_before_user(const struct pf_record *record, const struct pf_sample *sample)
{
	for (size_t i = 0; i < sample->callchain_count; i++) {
		uint64_t entry = pf_load_u64(record->bytes + sample->callchain_at + i * WORD);

		if (entry == PERF_CONTEXT_USER || entry == PF_CONTEXT_USER_DEFERRED)
			return i;
	}
	return sample->callchain_count;
}

bool pf_sample_has_user_chain(const struct pf_record *record, const struct pf_sample *sample)
{
	return entries_before_user(record, sample) < sample->callchain_count;
}

size_t pf_sample_user_frames(const struct pf_record *record, const struct pf_sample *sample,
			     const uint8_t **ret)
{
	const uint8_t *entries = record->bytes + sample->callchain_at;
	size_t marker = entries_before_user(record, sample);

	if (marker == sample->callchain_count ||
	    pf_load_u64(entries + marker * WORD) != PERF_CONTEXT_USER)
		return 0;
	*ret = entries + (marker + 1) * WORD;
	return sample->callchain_count - marker - 1;
}

uint64_t pf_sample_cookie(const struct pf_record *record, const struct pf_sample *sample)
{
	size_t marker = entries_before_user(record, sample);
	const uint8_t *at = record->bytes + sample->callchain_at + marker * WORD;

	return marker + 1 < sample->callchain_count && pf_load_u64(at) == PF_CONTEXT_USER_DEFERRED
		       ? pf_load_u64(at + WORD)
		       : 0;
}

/* Puts room for `count` entries in place of `old_count`, from the `first` on. */
static uint8_t *resize_entries(struct pf_record *record, const struct pf_sample *sample,
			       size_t first, size_t old_count, size_t count)
{
	size_t at = sample->callchain_at + first * WORD;

	memmove(record->bytes + at + count * WORD, record->bytes + at + old_count * WORD,
		record->size - at - old_count * WORD);
	pf_store_u64(record->bytes + sample->callchain_at - WORD,
		     sample->callchain_count - old_count + count);
	record->size = (uint32_t)(record->size - old_count * WORD + count * WORD);
	pf_store_u16(record->bytes + PF_RECORD_SIZE_AT, (uint16_t)record->size);
	record->changed = true;
	return record->bytes + at;
}

size_t pf_sample_kernel_frames(const struct pf_record *record, const struct pf_sample *sample,
			       const uint8_t **ret)
{
	if (!sample->callchain_count ||
	    pf_load_u64(record->bytes + sample->callchain_at) != PERF_CONTEXT_KERNEL)
		return 0;
	*ret = record->bytes + sample->callchain_at + WORD;
	return entries_before_user(record, sample) - 1;
}

void pf_sample_drop_kernel_chain(struct pf_record *record, struct pf_sample *sample)
{
	resize_entries(record, sample, 0, entries_before_user(record, sample), 0);
	pf_sample_parse(record, sample);
}

/* A cookie takes the place of one. */
static size_t user_entries(const struct pf_record *record, const struct pf_sample *sample)
{
	const uint8_t *frames;

	return pf_sample_cookie(record, sample) ? 1
						: pf_sample_user_frames(record, sample, &frames);
}

size_t pf_sample_size_with_chain(const struct pf_record *record, const struct pf_sample *sample,
				 size_t count)
{
	return record->size + count * WORD - user_entries(record, sample) * WORD;
}

void pf_sample_set_chain(struct pf_record *record, const struct pf_sample *sample,
			 const uint8_t *entries, size_t count)
{
	uint8_t *at = resize_entries(record, sample, entries_before_user(record, sample) + 1,
				     user_entries(record, sample), count);

	pf_store_u64(at - WORD, PERF_CONTEXT_USER);
	memcpy(at, entries, count * WORD);
}

size_t pf_sample_resolved_size(const struct pf_record *record, const struct pf_sample *sample,
			       size_t count)
{
	if (!sample->callchain_at || !pf_event_has_dumps(record->event) || !sample->dump_size)
		return 0;

	size_t entries =
		count ? entries_before_user(record, sample) + 1 + count : sample->callchain_count;
	/* The registers, the dump and dyn_size go, but for the word that held the dump's size. */
	size_t size = record->size + entries * WORD - sample->callchain_count * WORD -
		      (sample->dump_at - sample->regs_at + sample->dump_size);

	return size <= PF_RECORD_MAX ? size : 0;
}

void pf_sample_resolve(struct pf_record *record, const struct pf_sample *sample,
		       const uint64_t *pcs, size_t count)
{
	uint8_t *bytes = record->bytes;
	size_t kept = count ? entries_before_user(record, sample) : sample->callchain_count;
	size_t entries = count ? kept + 1 + count : kept;
	/* The middle is RAW and the branch stack; the tail is whatever follows the dump. */
	size_t middle_at = sample->callchain_at + sample->callchain_count * WORD;
	size_t middle_size = sample->regs_at - WORD - middle_at;
	size_t tail_at = sample->dump_at + sample->dump_size + WORD;
	size_t new_middle_at = sample->callchain_at + entries * WORD;
	size_t new_tail_at = new_middle_at + middle_size + 2 * WORD;

	if (new_tail_at > tail_at)
		memmove(bytes + new_tail_at, bytes + tail_at, record->size - tail_at);
	memmove(bytes + new_middle_at, bytes + middle_at, middle_size);
	if (new_tail_at <= tail_at)
		memmove(bytes + new_tail_at, bytes + tail_at, record->size - tail_at);
	memset(bytes + new_middle_at + middle_size, 0, 2 * WORD); /* the abi and the dump's size */
	pf_store_u64(bytes + sample->callchain_at - WORD, entries);
	if (count) {
		pf_store_u64(bytes + sample->callchain_at + kept * WORD, PERF_CONTEXT_USER);
		memcpy(bytes + sample->callchain_at + (kept + 1) * WORD, pcs, count * WORD);
	}
	record->size -= (uint32_t)(tail_at - new_tail_at);
	pf_store_u16(bytes + PF_RECORD_SIZE_AT, (uint16_t)record->size);
	record->changed = true;
}
