/*
 * Stands in for libFuzzer where the tests are not built with it: runs a fuzz target on some files,
 * and then on seeded mutations of them. Usage: PROGRAM MUTATIONS FILE...
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

#define MAX_INPUT ((size_t)4 << 20)

static size_t load(const char *path, uint8_t *ret)
{
	FILE *file = fopen(path, "rb");

	if (!file) {
		perror(path);
		exit(EXIT_FAILURE);
	}

	size_t size = fread(ret, 1, MAX_INPUT, file);

	fclose(file);
	return size;
}

static size_t mutate(uint8_t *bytes, size_t size, unsigned seed)
{
	static const uint8_t edges[] = { 0, 1, 8, 0x7f, 0x80, 0xff };

	for (int edits = 1 << rand_r(&seed) % 4; edits && size; edits--) {
		size_t at = (size_t)rand_r(&seed) % size;
		int how = rand_r(&seed) % 16;

		if (how == 0)
			size = at;
		else if (how < 8)
			bytes[at] ^= 1U << rand_r(&seed) % 8;
		else
			bytes[at] = edges[(size_t)rand_r(&seed) % sizeof(edges)];
	}
	return size;
}

/* From a buffer of the exact size, so that a sanitizer sees any read past it. */
static void run(const uint8_t *bytes, size_t size)
{
	uint8_t *copy = malloc(size + !size);

	if (!copy)
		abort();
	LLVMFuzzerTestOneInput(memcpy(copy, bytes, size), size);
	free(copy);
}

int main(int argc, char **argv)
{
	static uint8_t bytes[MAX_INPUT];

	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	if (argc < 3) {
		fprintf(stderr, "usage: %s MUTATIONS FILE...\n", argv[0]);
		return EXIT_FAILURE;
	}

	unsigned files = (unsigned)argc - 2;
	unsigned runs = files + (unsigned)strtoul(argv[1], NULL, 10);

	for (unsigned i = 0; i < runs; i++) {
		size_t size = load(argv[2 + i % files], bytes);

		run(bytes, i < files ? size : mutate(bytes, size, i));
	}
	printf("%s: %u runs\n", argv[0], runs);
	return EXIT_SUCCESS;
}
