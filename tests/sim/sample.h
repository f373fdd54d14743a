/* Turns a capture into the sample record that a regime's kernel would have written. */
#ifndef SIM_SAMPLE_H
#define SIM_SAMPLE_H

#include "header.h"

#define KERNEL_TEXT 0xffffffff81000000ULL

enum sample_mode {
	SAMPLE_USER,
	SAMPLE_KERNEL, /* in the kernel; the user registers are sound */
	SAMPLE_EMPTY,  /* a user IP whose interrupt came in the kernel: no stack */
};

struct sample {
	const struct spec *spec;
	const struct capture *capture;
	enum sample_mode mode;
	unsigned event, cpu;
	uint64_t number;
	bool exact_ip, keeps_late_ip;
	const struct moment *ip, *registers, *bytes;
	/* What the ring buffer held before: the kernel does not clear the end of a short dump. */
	const uint8_t *stale;
};

enum {
	LONGEST_CHAIN = 127
};

/* The interrupt's IP and, with graph=fp, what following RBP finds, whether or not that is true. */
size_t sample_chain(const struct sample *sample, uint64_t ret[LONGEST_CHAIN]);

void put_sample(struct buffer *out, const struct sample *sample);

#endif
