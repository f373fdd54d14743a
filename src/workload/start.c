/* Usage: pebs-workload REDIRECTIONS SECONDS. Makes the copies, and works for that much CPU time. */
#ifdef __x86_64__

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "workload/arena.h"
#include "workload/parts.h"

#define STACK_SIZE (UINT64_C(1) << 16)
#define ROUNDS_BETWEEN_CLOCKS 4096

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
void pf_root(void) __attribute__((visibility("hidden")));
_Noreturn void pf_start(char **argv);
_Noreturn void pf_work_for(long seconds, const uint64_t *maze);

__asm__(".pushsection .text\n"
	".globl _start, pf_root\n"
	"_start: .cfi_startproc; .cfi_undefined %rip\n"
	"	lea 8(%rsp), %rdi; push $0; jmp pf_start\n"
	"	.cfi_endproc\n"
	".type pf_root, @function\n"
	"pf_root: .cfi_startproc; .cfi_undefined %rip\n"
	"	xor %ebp, %ebp; call pf_work_for; ud2\n"
	"	.cfi_endproc; .size pf_root, . - pf_root\n"
	".popsection");

/* If one fails, the program exits with its errno. */
__attribute__((always_inline)) static inline uint64_t
call_kernel(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e)
{
	register uint64_t r10 __asm__("r10") = d;
	register uint64_t r8 __asm__("r8") = e;
	register uint64_t r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	if (number < 0)
		__asm__ volatile("syscall" : : "a"(SYS_exit), "D"(-number));
	return (uint64_t)number;
}

void pf_work_for(long seconds, const uint64_t *maze)
{
	struct pf_work work = { .state = 1, .maze = maze };
	struct timespec used = { 0 };

	while (used.tv_sec < seconds) {
		for (int i = 0; i < ROUNDS_BETWEEN_CLOCKS; i++)
			pf_work_a_round(&work);
		call_kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (uintptr_t)&used, 0, 0, 0);
	}
	for (;;)
		call_kernel(SYS_exit, 0, 0, 0, 0, 0);
}

/* At that address, unless it is 0. */
static void *map_memory(uint64_t address, uint64_t size, uint64_t flags)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel returns an address
	return (void *)call_kernel(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
}

static uint64_t vaddr_of(uintptr_t address)
{
	return address - (uintptr_t)&__ehdr_start;
}

static void point_methods(char *copy, uint64_t to_copy)
{
	uint64_t *methods = (uint64_t *)(copy + vaddr_of((uintptr_t)pf_methods));

	for (int i = 0; i < PF_METHOD_COUNT; i++)
		methods[i] = PF_ARENA + to_copy * PF_STRIDE + vaddr_of((uintptr_t)pf_methods[i]);
}

static void redirect(char *arena, const struct pf_redirection *call, uint64_t to_copy)
{
	typedef int32_t displacement __attribute__((aligned(1), may_alias));
	char *copy = arena + call->copy * PF_STRIDE;

	if (call->is_indirect)
		point_methods(copy, to_copy);
	else
		((displacement *)(copy + call->return_vaddr))[-1] +=
			(int32_t)((to_copy - call->copy) * PF_STRIDE);
}

/* The first segment has all the code, and starts the file. */
static uint64_t code_size(void)
{
	const Elf64_Phdr *segment =
		(const Elf64_Phdr *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);

	while (segment->p_type != PT_LOAD)
		segment++;
	return segment->p_filesz;
}

static void make_copies(const char *program, const char *redirections)
{
	size_t room = (PF_MAX_COPIES - 1) * sizeof(struct pf_redirection);
	const struct pf_redirection *calls = map_memory(0, room, 0);
	uint64_t list = call_kernel(SYS_open, (uintptr_t)redirections, O_RDONLY, 0, 0, 0);
	uint64_t copies =
		1 + call_kernel(SYS_read, list, (uintptr_t)calls, room, 0, 0) / sizeof(*calls);
	uint64_t file = call_kernel(SYS_open, (uintptr_t)program, O_RDONLY, 0, 0, 0);
	char *arena = map_memory(PF_ARENA, copies * PF_STRIDE, MAP_FIXED);

	pf_find_methods();
	for (uint64_t i = 0; i < copies; i++) {
		call_kernel(SYS_mmap, PF_ARENA + i * PF_STRIDE, code_size(), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_FIXED, file);
		point_methods(arena + i * PF_STRIDE, i);
	}
	for (uint64_t i = 1; i < copies; i++)
		redirect(arena, &calls[i - 1], i);
	for (uint64_t i = 0; i < copies; i++)
		call_kernel(SYS_mprotect, PF_ARENA + i * PF_STRIDE, code_size(),
			    PROT_READ | PROT_EXEC, 0, 0);
}

void pf_start(char **argv)
{
	void *maze = map_memory(0, PF_MAZE_WORDS * sizeof(uint64_t), MAP_POPULATE);
	long seconds = 0;

	for (const char *digit = argv[2]; *digit; digit++)
		seconds = 10 * seconds + *digit - '0';
	make_copies(argv[0], argv[1]);
	/* perf cannot read a dump's last word, nor the kernel an untouched page. */
	map_memory(PF_STACK_TOP - STACK_SIZE, STACK_SIZE + 4096, MAP_FIXED | MAP_POPULATE);
	__asm__ volatile("mov %0, %%rsp; jmp *%1"
			 :
			 : "r"(PF_STACK_TOP), "r"(PF_ARENA + vaddr_of((uintptr_t)pf_root)),
			   "D"(seconds), "S"(maze)
			 : "memory");
	__builtin_unreachable();
}

#endif
