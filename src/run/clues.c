#include "run/clues.h"

#include "base/array.h"

#define BRANCH_SIZE (3 * (size_t)PF_WORD)
#define MAX_BRANCHES_READ 32

/* The raw data of an IBS op: a word of 32 bits for the CPU's capabilities, then these registers. */
enum ibs_register {
	IBS_CTL,
	IBS_RIP,
	IBS_DATA,
	IBS_DATA2,
	IBS_DATA3,
	IBS_LINEAR_ADDRESS,
	IBS_PHYSICAL_ADDRESS,
	IBS_BRANCH_TARGET,
};

#define CAN_GIVE_BRANCH_TARGET (1U << 5)
#define DATA_TAKEN (UINT64_C(1) << 35)
#define DATA_RETIRED_BRANCH (UINT64_C(1) << 37)
#define DATA3_LOAD 1U
#define DATA3_STORE 2U
#define DATA3_HAS_LINEAR_ADDRESS (1U << 17)

static enum pf_access access_of(bool loads, bool stores)
{
	if (loads == stores)
		return PF_ACCESS_UNKNOWN;
	return loads ? PF_ACCESS_LOAD : PF_ACCESS_STORE;
}

/* 0 if the sample does not hold it. */
static uint64_t ibs_register(const struct pf_record *record, const struct pf_sample *sample,
			     enum ibs_register which)
{
	size_t at = sizeof(uint32_t) + which * (size_t)PF_WORD;

	return at + PF_WORD <= sample->raw_size ? pf_load_u64(record->bytes + sample->raw_at + at)
						: 0;
}

static void read_ibs_registers(const struct pf_record *record, const struct pf_sample *sample,
			       struct pf_observation *observation)
{
	const uint64_t has_target = DATA_TAKEN | DATA_RETIRED_BRANCH;
	uint64_t memory = ibs_register(record, sample, IBS_DATA3);

	if (!observation->ip || ibs_register(record, sample, IBS_RIP) != observation->ip)
		return;
	if (!observation->data_address && memory & DATA3_HAS_LINEAR_ADDRESS) {
		observation->data_address = ibs_register(record, sample, IBS_LINEAR_ADDRESS);
		observation->access = access_of(memory & DATA3_LOAD, memory & DATA3_STORE);
	}
	if (pf_load_u32(record->bytes + sample->raw_at) & CAN_GIVE_BRANCH_TARGET &&
	    (ibs_register(record, sample, IBS_DATA) & has_target) == has_target)
		observation->branch_target = ibs_register(record, sample, IBS_BRANCH_TARGET);
}

/* Its entries are from, to and flags, the newest first. An LBR call stack is no history. */
static uint64_t target_in_branch_stack(const struct pf_record *record,
				       const struct pf_sample *sample, uint64_t ip)
{
	const uint8_t *branches = record->bytes + sample->branches_at;

	if (record->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return 0;
	for (size_t i = 0; i < PF_MIN(sample->branch_count, MAX_BRANCHES_READ); i++)
		if (pf_load_u64(branches + i * BRANCH_SIZE) == ip)
			return pf_load_u64(branches + i * BRANCH_SIZE + PF_WORD);
	return 0;
}

void pf_read_clues(const struct pf_record *record, const struct pf_sample *sample,
		   enum pf_source source, struct pf_observation *observation)
{
	observation->data_address = sample->data_address;
	observation->access = access_of(sample->data_source & PERF_MEM_OP_LOAD,
					sample->data_source & PERF_MEM_OP_STORE);
	observation->branch_target = target_in_branch_stack(record, sample, observation->ip);
	if (source == PF_SOURCE_IBS_OP)
		read_ibs_registers(record, sample, observation);
}
