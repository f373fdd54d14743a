/* The numbers of perf.data that <linux/perf_event.h> lacks, or lacks in its older versions. */
#ifndef PF_PERFDATA_FORMAT_H
#define PF_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/bytes.h"

#define PF_MAGIC "PERFILE2"
#define PF_MAGIC_SIZE 8
#define PF_PIPE_HEADER_SIZE 16
#define PF_FILE_HEADER_SIZE 104

/* Every record starts with a u32 type, a u16 misc and a u16 size that counts all three. */
#define PF_RECORD_HEADER_SIZE 8
#define PF_RECORD_MISC_AT 4
#define PF_RECORD_SIZE_AT 6
#define PF_RECORD_MAX 65528 /* the largest aligned size */

#define PF_KIB ((size_t)1024)
#define PF_MIB (PF_KIB * 1024)

enum pf_record_type {
	PF_RECORD_CALLCHAIN_DEFERRED = 22,
	PF_RECORD_FIRST_USER = 64, /* from here on perf writes them, not the kernel */
	PF_RECORD_ATTR = 64,
	PF_RECORD_TRACING_DATA = 66,
	PF_RECORD_BUILD_ID = 67,
	PF_RECORD_FINISHED_ROUND = 68,
	PF_RECORD_AUXTRACE = 71,
	PF_RECORD_EVENT_UPDATE = 78,
	PF_RECORD_FEATURE = 80,
	PF_RECORD_COMPRESSED = 81,
	PF_RECORD_COMPRESSED2 = 83,
	PF_RECORD_FIRST_SIMPLEPERF = 32769,
	PF_RECORD_LAST_SIMPLEPERF = 32800,
	PF_RECORD_LAST = 65535, /* a higher type is taken for damage */
	/* Our names for bytes that have no record header. */
	PF_RECORD_PAYLOAD, /* a piece of what follows AUXTRACE or TRACING_DATA */
	PF_RECORD_TEXT,	   /* perf's messages, after the last record of a pipe */
};

enum pf_feature_id {
	PF_FEATURE_TRACING_DATA = 1,
	PF_FEATURE_BUILD_ID = 2,
	PF_FEATURE_HOSTNAME = 3,
	PF_FEATURE_OSRELEASE = 4,
	PF_FEATURE_VERSION = 5,
	PF_FEATURE_ARCH = 6,
	PF_FEATURE_NRCPUS = 7,
	PF_FEATURE_CPUDESC = 8,
	PF_FEATURE_CPUID = 9,
	PF_FEATURE_CMDLINE = 11,
	PF_FEATURE_EVENT_DESC = 12,
	PF_FEATURE_PMU_MAPPINGS = 16,
	PF_FEATURE_AUXTRACE = 18,
	PF_FEATURE_DIR_FORMAT = 24,
	PF_FEATURE_COMPRESSED = 27,
	PF_FEATURE_CPU_PMU_CAPS = 28,
	PF_FEATURE_PMU_CAPS = 31,
	PF_FEATURE_SIMPLEPERF_META = 129,
	PF_FEATURE_COUNT = 256,
};

/* The marks that we leave in a sample's misc field. The kernel assigns none of these bits. */
#define PF_MISC_REPAIRED (1U << 8)
#define PF_MISC_BROKEN (1U << 11)
#define PF_MISC_WHOLE (1U << 9)
#define PF_MISC_COMPLETED (1U << 10)
/* 0 if it is not stated; else 1 + the chance of being right, in so many steps. */
#define PF_MISC_CHANCE 0xf8U
#define PF_MISC_CHANCE_SHIFT 3
#define PF_MISC_CHANCE_STEPS 30

#define PF_MISC_MMAP_BUILD_ID (1U << 14)
#define PF_MISC_BUILD_ID_SIZE (1U << 15)
#define PF_MISC_LOST_BY_FILTER (1U << 15)

#define PF_SAMPLE_CGROUP (1U << 21)
#define PF_SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define PF_SAMPLE_CODE_PAGE_SIZE (1U << 23)
#define PF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#define PF_FORMAT_LOST (1U << 4)
#define PF_BRANCH_HW_INDEX (1U << 17)
#define PF_BRANCH_COUNTERS (1U << 19)
#define PF_REGS_ABI_SIMD 4
#define PF_CONTEXT_USER_DEFERRED ((uint64_t)-640)

#endif
