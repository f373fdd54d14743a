#include "run/registers.h"

#include "base/memo.h"
#include "run/clues.h"
#include "run/marks.h"

/* <asm/perf_regs.h> is the host's, which need not be x86. */
enum {
	X86_SP = 7,
	X86_IP = 8,
	X86_FLAGS = 9,
	X86_SSP = 40, /* only with the SIMD abi; else half of an XMM register */
};

#define X86_DATA_SEGMENTS 0xf000

static const uint8_t perf_numbers[PF_REG_COUNT] = {
	[PF_RAX] = 0,  [PF_RBX] = 1,  [PF_RCX] = 2,	 [PF_RDX] = 3,	    [PF_RSI] = 4,
	[PF_RDI] = 5,  [PF_RBP] = 6,  [PF_RSP] = X86_SP, [PF_RIP] = X86_IP, [PF_R8] = 16,
	[PF_R9] = 17,  [PF_R10] = 18, [PF_R11] = 19,	 [PF_R12] = 20,	    [PF_R13] = 21,
	[PF_R14] = 22, [PF_R15] = 23,
};

/* x86-64 refuses to sample DS, ES, FS and GS; other architectures have no gap there. */
bool pf_registers_look_x86_64(const struct pf_event *event)
{
	uint64_t needed = 1U << X86_SP | 1U << X86_IP;

	return event->attr.sample_type & PERF_SAMPLE_REGS_USER &&
	       (event->attr.sample_regs_user & (needed | X86_DATA_SEGMENTS)) == needed;
}

static void load_registers(const struct pf_record *record, const struct pf_sample *sample,
			   struct pf_observation *observation)
{
	struct pf_registers *regs = &observation->capture.regs;
	const uint8_t *at[PF_SAMPLE_GENERAL_REGISTERS];

	pf_sample_registers(record, sample, at);
	for (int reg = 0; reg < PF_REG_COUNT; reg++) {
		if (!at[perf_numbers[reg]])
			continue;
		regs->value[reg] = pf_load_u64(at[perf_numbers[reg]]);
		regs->known |= PF_REG_BIT(reg);
	}
	if (at[X86_FLAGS])
		observation->rflags = pf_load_u64(at[X86_FLAGS]);
}

void pf_registers_observe(const struct pf_record *record, const struct pf_sample *sample,
			  enum pf_source source, struct pf_observation *ret)
{
	*ret = (struct pf_observation){
		.event = record->event->index,
		.identity = pf_hash_mix(pf_hash_mix(0, sample->ip), sample->time),
		.has_time = sample->time,
		.ip = sample->ip,
		.exact_ip = pf_record_misc(record) & PERF_RECORD_MISC_EXACT_IP,
		.capture.dump = record->bytes + sample->dump_at,
		.capture.dump_len = (uint32_t)sample->dump_len,
		.capture.dump_room = (uint32_t)sample->dump_size,
	};
	pf_marks_read(record, ret);
	if (!pf_sample_is_32_bit(sample))
		load_registers(record, sample, ret);
	if (!(record->event->attr.sample_type & PERF_SAMPLE_IP))
		ret->ip = ret->capture.regs.value[PF_RIP];
	pf_read_clues(record, sample, source, ret);
}

void pf_registers_store(struct pf_record *record, const struct pf_sample *sample,
			const struct pf_capture *capture, int32_t net_calls)
{
	for (int reg = 0; reg < PF_REG_COUNT; reg++) {
		uint8_t *at = pf_sample_register(record, sample, perf_numbers[reg]);

		if (at && capture->regs.known & PF_REG_BIT(reg))
			pf_store_u64(at, capture->regs.value[reg]);
	}

	uint8_t *ssp = pf_sample_register(record, sample, X86_SSP);

	/* A task without a shadow stack has 0 there. */
	if (sample->abi & PF_REGS_ABI_SIMD && ssp && pf_load_u64(ssp))
		pf_store_u64(ssp, pf_load_u64(ssp) + (uint64_t)net_calls * PF_WORD);
	pf_sample_set_dump(record, sample, capture->dump, capture->dump_len);
}
