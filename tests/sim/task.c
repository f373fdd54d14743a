#include "task.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	FEW_REPETITIONS = 8,
	FIRST_RESTART_ERROR = 512,
	LAST_RESTART_ERROR = 516
};

long task_control(const struct task *task, int request, uint64_t address, uint64_t data)
{
	return syscall(SYS_ptrace, request, task->tid, address, data);
}

static bool read_state(struct task *task)
{
	if (ptrace(PTRACE_GETREGS, task->tid, NULL, &task->registers) != 0)
		return false;
	task->instruction = instruction_at(task->space, &task->registers);
	return true;
}

bool task_inspect(struct task *task)
{
	space_drop_cache(task->space);
	task->branches.count = 0;
	task->surprise = 0;
	return read_state(task);
}

bool task_is_at_syscall(const struct task *task)
{
	uint64_t error = -task->registers.rax;
	bool will_restart = (int64_t)task->registers.orig_rax >= 0 &&
			    error >= FIRST_RESTART_ERROR && error <= LAST_RESTART_ERROR;

	return will_restart || task->instruction.kind == INSTRUCTION_SYSCALL;
}

static bool run_until_trap(struct task *task, int request, int signal)
{
	int status;

	if (task_control(task, request, 0, signal) != 0 || waitpid(task->tid, &status, __WALL) < 0)
		return false;
	if (!WIFSTOPPED(status) || status >> 8 != SIGTRAP) {
		task->surprise = status;
		return false;
	}
	return read_state(task);
}

static bool set_debug_register(const struct task *task, size_t number, uint64_t value)
{
	size_t offset = offsetof(struct user, u_debugreg) + number * sizeof(uint64_t);

	return task_control(task, PTRACE_POKEUSER, offset, value) == 0;
}

/* A single step runs one repetition only, so a long run goes to a hardware breakpoint. */
static bool run_repeated(struct task *task)
{
	uint64_t address = task->registers.rip;
	bool ok;

	if (task->registers.rcx > FEW_REPETITIONS &&
	    set_debug_register(task, 0, address + task->instruction.length) &&
	    set_debug_register(task, 7, 1)) {
		ok = run_until_trap(task, PTRACE_CONT, 0);
		set_debug_register(task, 7, 0);
		return ok;
	}
	do
		ok = run_until_trap(task, PTRACE_SINGLESTEP, 0);
	while (ok && task->registers.rip == address);
	return ok;
}

void callers_add(struct callers *callers, uint64_t address, uint64_t slot)
{
	if (callers->count == DEEPEST_STACK)
		die("a thread is more than %d calls deep", DEEPEST_STACK);
	callers->at[callers->count++] = (struct caller){ address, slot };
}

void callers_reverse(struct callers *callers)
{
	for (size_t i = 0, j = callers->count; i + 1 < j; i++, j--) {
		struct caller swapped = callers->at[i];

		callers->at[i] = callers->at[j - 1];
		callers->at[j - 1] = swapped;
	}
}

void task_drop_finished_callers(struct task *task)
{
	struct callers *callers = &task->callers;

	while (callers->count && callers->at[callers->count - 1].slot < task->registers.rsp)
		callers->count--;
}

static void note_branch(struct branches *branches, uint64_t from, uint64_t to)
{
	memmove(&branches->at[1], &branches->at[0], sizeof(branches->at) - sizeof(branches->at[0]));
	branches->at[0].from = from;
	branches->at[0].to = to;
	if (branches->count < BRANCH_HISTORY)
		branches->count++;
}

bool task_step(struct task *task)
{
	struct instruction ran = task->instruction;
	uint64_t from = task->registers.rip, next = from + ran.length;

	if (task_is_at_syscall(task))
		return false;
	task->own_steps += task_is_in_own_code(task);
	if (ran.kind == INSTRUCTION_REPEATED)
		return run_repeated(task);
	if (!run_until_trap(task, PTRACE_SINGLESTEP, 0))
		return false;
	if (ran.makes_frame)
		callers_add(&task->callers, next - 1, task->registers.rsp);
	task->may_have_switched |= ran.loads_rsp;
	/* A jump ends frames in longjmp() and when an exception is caught. */
	if (ran.kind == INSTRUCTION_RETURN || ran.kind == INSTRUCTION_JUMP)
		task_drop_finished_callers(task);
	if (ran.length && task->registers.rip != next)
		note_branch(&task->branches, from, task->registers.rip);
	return true;
}

bool task_enter_handler(struct task *task, int signal)
{
	uint64_t trampoline = 0;

	if (!task_inspect(task))
		return false;
	struct user_regs_struct interrupted = task->registers;

	if (!run_until_trap(task, PTRACE_SINGLESTEP, signal))
		return false;
	space_read_uncached(task->space, task->registers.rsp, &trampoline, sizeof(trampoline));
	callers_add(&task->callers, interrupted.rip, interrupted.rsp - 8);
	callers_add(&task->callers, trampoline, task->registers.rsp);
	return true;
}
