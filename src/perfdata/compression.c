#include "perfdata/compression.h"

#include "base/array.h"
#include "perfdata/features.h"

#define TYPE_ZSTD 1

struct pf_compression_feature pf_compression_describe(const struct pf_features *features, int level)
{
	struct pf_compression_feature feature = { 0 };
	struct pf_cursor cursor = pf_features_cursor(features, PF_FEATURE_COMPRESSED);
	const uint8_t *recorded = pf_cursor_take(&cursor, 1, sizeof(feature));

	if (recorded)
		memcpy(&feature, recorded, sizeof(feature));
	feature.type = TYPE_ZSTD;
	if (level)
		feature.level = (uint32_t)level;
	if (feature.level < 1 || feature.level > PF_MAX_LEVEL)
		feature.level = PF_DEFAULT_LEVEL;
	feature.mmap_len = PF_MAX(feature.mmap_len, PF_MAX_UNPACKED);
	return feature;
}
