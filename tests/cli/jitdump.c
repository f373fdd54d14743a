/* A one-function JIT that describes its code, and how to unwind it, for perf inject --jit. */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NAME "compiled_loop"
#define PAGE 4096

enum {
	CODE_LOAD = 0,
	UNWINDING_INFO = 4,
};

/* push %rbx; 1: dec %rdi; jnz 1b; pop %rbx; ret */
static const uint8_t code[8] = { 0x53, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5b, 0xc3 };

// clang-format off
/* perf lays this out straight after the code. */
static const uint8_t eh_frame[56] = {
	/* CIE: "zR", relative addresses; cfa=rsp+8, rip=[cfa-8] */
	20, 0, 0, 0,  0, 0, 0, 0,  1, 'z', 'R', 0,  1, 0x78, 16, 1,  0x1b, 0x0c, 7, 8,  0x90, 1, 0, 0,
	/* FDE: 8 bytes, 40 back from here; cfa=rsp+16 from the push to the pop */
	20, 0, 0, 0,  28, 0, 0, 0,  0xd8, 0xff, 0xff, 0xff,  8, 0, 0, 0,  0, 0x41, 0x0e, 16,  0x46, 0x0e, 8, 0,
};
// clang-format on

/* Its table has that one FDE. All is relative to the header, but for the address of eh_frame. */
static const int32_t eh_frame_hdr[6] = { 0x3b031b01, -60, 1, -64, -32, 0 };

static FILE *dump;

static void put32(uint32_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put64(uint64_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	put64((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

static void put_record_header(uint32_t kind, size_t body_size)
{
	put32(kind);
	put32((uint32_t)(16 + body_size));
	put_time();
}

static void describe(const void *address)
{
	size_t unwinding_size = sizeof(eh_frame) + sizeof(eh_frame_hdr);
	const uint32_t header[] = { 0x4a695444, 1, 40, EM_X86_64, 0, (uint32_t)getpid() };

	fwrite(header, sizeof(header), 1, dump);
	put_time();
	put64(0);

	put_record_header(UNWINDING_INFO, 24 + unwinding_size);
	put64(unwinding_size);
	put64(sizeof(eh_frame_hdr));
	put64(unwinding_size);
	fwrite(eh_frame, sizeof(eh_frame), 1, dump);
	fwrite(eh_frame_hdr, sizeof(eh_frame_hdr), 1, dump);

	put_record_header(CODE_LOAD, 40 + sizeof(NAME) + sizeof(code));
	put32((uint32_t)getpid());
	put32((uint32_t)getpid());
	put64((uintptr_t)address);
	put64((uintptr_t)address);
	put64(sizeof(code));
	put64(1);
	fwrite(NAME, sizeof(NAME), 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

int main(void)
{
	char path[32];
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump)
		return EXIT_FAILURE;
	/* perf finds the dump by this mapping. */
	if (page == MAP_FAILED ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		abort();
	memcpy(page, code, sizeof(code));
	describe(page);
	fclose(dump);
	((void (*)(long))page)(300000000);
	return EXIT_SUCCESS;
}
