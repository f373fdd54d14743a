/* Between a sample's bytes, with perf's x86 register numbers, and what the repair works on. */
#ifndef PF_RUN_REGISTERS_H
#define PF_RUN_REGISTERS_H

#include <stdbool.h>

#include "deduce/observation.h"
#include "perfdata/sample.h"

/* For a recording that does not state its architecture. */
bool pf_registers_look_x86_64(const struct pf_event *event);

/* All but the space. Unless the task is 64-bit, no register is known. */
void pf_registers_observe(const struct pf_record *record, const struct pf_sample *sample,
			  enum pf_source source, struct pf_observation *ret);

/* Stores the registers and the dump, and takes `net_calls` entries off the shadow stack. */
void pf_registers_store(struct pf_record *record, const struct pf_sample *sample,
			const struct pf_capture *capture, int32_t net_calls);

static inline bool pf_sample_is_32_bit(const struct pf_sample *sample)
{
	return sample->abi && !(sample->abi & PERF_SAMPLE_REGS_ABI_64);
}

#endif
