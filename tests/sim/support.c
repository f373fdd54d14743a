#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void die(const char *format, ...)
{
	va_list arguments;

	fputs("skidsim: ", stderr);
	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is started just above. */
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_Exit(2);
}

void *allocate(size_t size)
{
	return memset(resize(NULL, size), 0, size);
}

void *resize(void *memory, size_t size)
{
	memory = realloc(memory, size ? size : 1);
	if (!memory)
		die("out of memory");
	return memory;
}

static uint8_t *extend(struct buffer *buffer, size_t size)
{
	if (!buffer->data || buffer->capacity - buffer->size < size) {
		buffer->capacity = 2 * (buffer->size + size);
		buffer->data = resize(buffer->data, buffer->capacity);
	}
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void put_bytes(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(extend(buffer, size), data, size);
}

void put_zeros(struct buffer *buffer, size_t size)
{
	memset(extend(buffer, size), 0, size);
}

void put_u16(struct buffer *buffer, uint16_t value)
{
	put_bytes(buffer, &value, sizeof(value));
}

void put_u32(struct buffer *buffer, uint32_t value)
{
	put_bytes(buffer, &value, sizeof(value));
}

void put_u64(struct buffer *buffer, uint64_t value)
{
	put_bytes(buffer, &value, sizeof(value));
}

void put_text(struct buffer *buffer, const char *text, size_t align)
{
	size_t length = strlen(text);

	put_bytes(buffer, text, length);
	put_zeros(buffer, align - length % align);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
	uint64_t z = random->state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

unsigned random_below(struct random *random, unsigned limit)
{
	return random_next(random) % limit;
}

double random_unit(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}
