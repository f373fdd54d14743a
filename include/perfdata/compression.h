/* Whether and how hard an output is compressed, and the feature that tells a reader so. */
#ifndef PF_PERFDATA_COMPRESSION_H
#define PF_PERFDATA_COMPRESSION_H

#include <stdint.h>

#define PF_DEFAULT_LEVEL 1 /* perf's */
#define PF_MAX_LEVEL 22

/* None of our compressed records expands beyond this. perf's own default is a page more. */
#define PF_MAX_UNPACKED (512 * 1024)

enum pf_compression {
	PF_COMPRESSION_KEEP, /* as the input, at its level */
	PF_COMPRESSION_NONE,
	PF_COMPRESSION_ZSTD,
};

/* As it lies in the file. */
struct pf_compression_feature {
	uint32_t version;
	uint32_t type;
	uint32_t level;
	uint32_t ratio;
	uint32_t mmap_len; /* perf aborts on a record that expands beyond it */
};

struct pf_features;

/* What the output is to declare, given the input's features. A `level` of 0 keeps the input's. */
struct pf_compression_feature pf_compression_describe(const struct pf_features *features,
						      int level);

#endif
