/*
 * The header's features: facts about the machine and the recording, each a run of bytes under a
 * number. All are kept as they were recorded. One that does not parse reads as absent.
 */
#ifndef PF_PERFDATA_FEATURES_H
#define PF_PERFDATA_FEATURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "perfdata/cursor.h"
#include "perfdata/event.h"
#include "perfdata/format.h"

#define PF_MAX_FEATURE_BYTES (256 * PF_MIB) /* of all features together */

struct pf_feature {
	uint8_t *bytes; /* NULL if it is absent */
	size_t size;
};

/* Zeroed, it is empty. */
struct pf_features {
	struct pf_feature items[PF_FEATURE_COUNT];
};

/* Replaces a feature with `size` zeros, and returns them; or NULL if memory is short. */
uint8_t *pf_features_reset(struct pf_features *features, unsigned id, size_t size);
struct pf_error *pf_features_set(struct pf_features *features, unsigned id, const void *bytes,
				 size_t size);
struct pf_error *pf_features_set_string(struct pf_features *features, unsigned id,
					const char *text);
void pf_features_remove(struct pf_features *features, unsigned id);
void pf_features_deinit(struct pf_features *features);

static inline bool pf_features_have(const struct pf_features *features, unsigned id)
{
	return features->items[id].bytes != NULL;
}

struct pf_cursor pf_features_cursor(const struct pf_features *features, unsigned id);

/* A feature that is one string, such as ARCH or CPUID; "" if it is absent. */
const char *pf_features_string(const struct pf_features *features, unsigned id);

/* The PMU that an attr.type stands for, such as "ibs_op"; or "". */
const char *pf_features_pmu_name(const struct pf_features *features, uint32_t type);

/* A capability of the core PMU, or of the first one on a hybrid CPU; or "". */
const char *pf_features_core_capability(const struct pf_features *features, const char *name);

/* Gives the events their names from EVENT_DESC. */
struct pf_error *pf_features_name_events(const struct pf_features *features,
					 struct pf_events *events);

/* Appends an argument to CMDLINE, unless one that starts with `stem` is there already. */
struct pf_error *pf_features_add_argument(struct pf_features *features, const char *stem,
					  const char *argument);

#endif
