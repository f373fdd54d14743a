#include "traced.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "support.h"

#define LIBRARY_SPAN 0x10000
/* Above the first frame, as the kernel would find there. */
#define HEADROOM 64

struct traced traced;

static _Alignas(64) uint8_t stack[TRACED_DUMP_SIZE];

static void on_trap(int signal, siginfo_t *info, void *context)
{
	static const int in_dwarf_order[PF_REG_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	size_t offset = (uintptr_t)registers[REG_RSP] - (uintptr_t)stack;

	(void)signal;
	(void)info;
	if (traced.count == MAX_MOMENTS || offset > sizeof(stack))
		abort();

	struct moment *moment = &traced.moments[traced.count++];

	for (size_t reg = 0; reg < PF_REG_COUNT; reg++)
		moment->regs.value[reg] = (uint64_t)registers[in_dwarf_order[reg]];
	moment->regs.known = PF_REG_BIT(PF_REG_COUNT) - 1;
	moment->dump_len = (uint32_t)(sizeof(stack) - offset);
	memcpy(moment->dump, stack + offset, moment->dump_len);
}

static void step_through_library(void)
{
	static uint8_t signal_stack[1 << 16];
	const stack_t alternate = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };
	const struct sigaction action = { .sa_sigaction = on_trap,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK };
	void (*step_through)(void *) = (void (*)(void *))dlsym(traced.library, "step_through");
	struct sigaction old_action;
	stack_t old_stack;

	ck_assert(sigaltstack(&alternate, &old_stack) == 0);
	ck_assert(sigaction(SIGTRAP, &action, &old_action) == 0);
	step_through(stack + sizeof(stack) - HEADROOM);
	sigaction(SIGTRAP, &old_action, NULL);
	sigaltstack(&old_stack, NULL);
}

void traced_set_up(void)
{
	const char *folder = getenv("top_builddir");
	char path[PATH_MAX];
	Dl_info where;

	snprintf(path, sizeof(path), "%s/tests/unit/instructions.so", folder ? folder : ".");
	traced = (struct traced){ .library = dlopen(path, RTLD_NOW) };
	ck_assert_msg(traced.library, "%s", dlerror());
	ck_assert(dladdr(dlsym(traced.library, "step_through"), &where));

	uint64_t base = (uintptr_t)where.dli_fbase;
	int fd = open(path, O_RDONLY);

	expect_ok(pf_object_open(fd, &traced.object));
	close(fd);
	traced.region = (struct pf_region){
		.start = base, .end = base + LIBRARY_SPAN, .bias = base, .object = traced.object
	};
	traced.space = (struct pf_space){
		.regions = &traced.region, .count = 1, .stamp = 1, .high = UINT64_MAX
	};
	step_through_library();
}

void traced_tear_down(void)
{
	pf_object_destroy(traced.object);
	dlclose(traced.library);
}

uint64_t address_of(const char *label)
{
	void *address = dlsym(traced.library, label);

	ck_assert_msg(address, "there is no label %s", label);
	return (uintptr_t)address;
}

uint64_t vaddr_of(const char *label)
{
	return address_of(label) - traced.region.bias;
}

const struct moment *moment_at(const char *label)
{
	uint64_t address = address_of(label);
	size_t i = 0;

	while (i < traced.count && traced.moments[i].regs.value[PF_RIP] != address)
		i++;
	ck_assert_msg(i < traced.count, "%s did not run", label);
	return &traced.moments[i];
}

struct pf_capture capture_of(const struct moment *moment)
{
	return (struct pf_capture){ moment->regs, moment->dump, moment->dump_len,
				    TRACED_DUMP_SIZE };
}
