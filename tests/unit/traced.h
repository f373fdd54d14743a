/*
 * The library built from tests/fixtures/cases/instructions.s: as an object, as an address space,
 * and as the registers and stack that it really has before each instruction that it runs.
 */
#ifndef PF_TESTS_TRACED_H
#define PF_TESTS_TRACED_H

#include "code/object.h"
#include "process/space.h"
#include "unwind/capture.h"

#define TRACED_DUMP_SIZE 1024
#define MAX_MOMENTS 256

struct moment {
	struct pf_registers regs;
	uint32_t dump_len;
	uint8_t dump[TRACED_DUMP_SIZE];
};

struct traced {
	void *library;
	struct pf_object *object;
	struct pf_region region;
	struct pf_space space;
	size_t count;
	struct moment moments[MAX_MOMENTS];
};

extern struct traced traced;

/* A Check fixture. */
void traced_set_up(void);
void traced_tear_down(void);

/* Of a label in the source. */
uint64_t address_of(const char *label);
uint64_t vaddr_of(const char *label);

/* Just before the labelled instruction runs; the next moment is just after it. */
const struct moment *moment_at(const char *label);
struct pf_capture capture_of(const struct moment *moment);

#endif
