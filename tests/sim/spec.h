/* What one output should look like: the CPU and kernel it imitates, and perf's options. */
#ifndef SIM_SPEC_H
#define SIM_SPEC_H

#include <stdio.h>

#include "skid.h"

enum machine {
	MACHINE_SKYLAKE,
	MACHINE_ICELAKE,
	MACHINE_ZEN3,
	MACHINE_ZEN4
};

enum {
	PMU_CPU = 4,
	PMU_CPU_ATOM = 8,
	PMU_IBS_FETCH = 10,
	PMU_IBS_OP = 11
};

struct regime {
	const char *name, *summary;
	enum machine machine;
	const char *kernel, *event;
	uint32_t pmu;
	unsigned precise_ip;
	/* The moments that the sample's IP, its registers and its stack bytes come from. */
	enum skid_model ip, registers, bytes;
	bool exact_ip;
	bool keeps_late_ip; /* in the user registers; otherwise it is replaced by the sample's */
	bool interrupt_registers;
};

/* Each choice is an index into the words that spec.c lists for it, and 0 is the default. */
enum {
	CONTAINER_FILE,
	CONTAINER_PIPE,
	CONTAINER_DIRECTORY
};
enum {
	ZSTD_NONE,
	ZSTD_RECORD_81,
	ZSTD_RECORD_83
};
enum {
	BUILD_IDS_HEADER,
	BUILD_IDS_MMAP,
	BUILD_IDS_NONE
};
enum {
	EVENTS_ONE,
	EVENTS_HYBRID,
	EVENTS_MIXED,
	EVENTS_GROUP
};
enum {
	REGISTERS_USUAL,
	REGISTERS_IP_SP,
	REGISTERS_IP_SP_BP,
	REGISTERS_EXTENDED
};
enum {
	GRAPH_DWARF,
	GRAPH_FP,
	GRAPH_LBR
};

struct spec {
	const char *path;
	const struct regime *regime;
	unsigned container, zstd, build_ids, events, registers, graph;
	unsigned cpus, dump_size, samples;
	unsigned interrupt_registers, branches, data_address, kernel_samples, more_fields, no_truth;
	unsigned raw;
};

/* Parses "PATH[,OPTION]...", which it cuts up and keeps pointing into. */
struct spec spec_parse(char *text);
void spec_print_help(FILE *out);

static inline bool regime_is_ibs(const struct regime *regime)
{
	return regime->machine >= MACHINE_ZEN3;
}

#endif
