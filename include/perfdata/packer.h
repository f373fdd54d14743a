/*
 * Lays a block out for writing: closes the gaps that shrunken records left, and compresses.
 *
 * Each block becomes a zstd frame of its own, so blocks can be packed on any thread, in any order,
 * with the same result. perf's own records stay uncompressed between compressed ones.
 */
#ifndef PF_PERFDATA_PACKER_H
#define PF_PERFDATA_PACKER_H

#include "perfdata/block.h"
#include "perfdata/compression.h"

struct pf_packer;

struct pf_error *pf_packer_create(enum pf_compression compression, struct pf_packer **ret);
void pf_packer_destroy(struct pf_packer *packer);

struct pf_error *pf_packer_pack(struct pf_packer *packer, struct pf_block *block,
				const struct pf_compression_feature *feature);

#endif
