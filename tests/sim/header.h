/* The parts of a perf.data that describe it: event attributes and feature sections. */
#ifndef SIM_HEADER_H
#define SIM_HEADER_H

#include "spec.h"

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_LIMIT = 32,
	RING_BUFFER_BYTES = 528384
};
enum {
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 8,
	REGISTER_R16 = 24,
	REGISTER_SSP = 40
};
enum {
	VECTOR_COUNT = 16,
	WORDS_PER_VECTOR = 4,
	PREDICATE_COUNT = 8
};

struct header {
	const struct spec *spec;
	char *const *command;
	struct buffer build_ids; /* the BUILD_ID feature, as far as it is known */
};

unsigned event_count(const struct spec *spec);
uint64_t event_id(const struct spec *spec, unsigned event, unsigned cpu);
uint64_t sample_type(const struct spec *spec);
uint64_t register_mask(const struct spec *spec);

void put_attribute(struct buffer *out, const struct spec *spec, unsigned event);
void put_event_ids(struct buffer *out, const struct spec *spec, unsigned event);
/* Writes nothing for a feature that the recording does not have. */
void put_feature(struct buffer *out, const struct header *header, unsigned feature);
void header_add_build_id(struct header *header, const struct mapping *mapping);

/* A record starts with its type and misc bits; ending it fills in its size. */
size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc);
void end_record(struct buffer *out, size_t start);

#endif
