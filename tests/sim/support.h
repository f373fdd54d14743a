/*
 * What every part of the simulator needs: fatal errors, a growing byte buffer, seeded randomness.
 * The simulator is a test tool, so any failure ends it with a message.
 */
#ifndef SIM_SUPPORT_H
#define SIM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t size); /* zeroed */
void *resize(void *memory, size_t size);

struct buffer {
	uint8_t *data;
	size_t size, capacity;
};

void put_bytes(struct buffer *buffer, const void *data, size_t size);
void put_zeros(struct buffer *buffer, size_t size);
void put_u16(struct buffer *buffer, uint16_t value);
void put_u32(struct buffer *buffer, uint32_t value);
void put_u64(struct buffer *buffer, uint64_t value);
/* The text, its NUL, and zeros up to a multiple of `align` bytes. */
void put_text(struct buffer *buffer, const char *text, size_t align);
void buffer_free(struct buffer *buffer);

struct random {
	uint64_t state;
};

uint64_t random_next(struct random *random);
unsigned random_below(struct random *random, unsigned limit);
double random_unit(struct random *random); /* in [0, 1) */

#endif
