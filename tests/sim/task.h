/*
 * One traced thread, and single-stepping it.
 *
 * While a thread is stepped, a shadow stack follows its calls and returns. That is the truth about
 * its callers, and it owes nothing to CFI. After a switch to another stack it must be seeded anew.
 */
#ifndef SIM_TASK_H
#define SIM_TASK_H

#include "instruction.h"

enum {
	DEEPEST_STACK = 4096,
	BRANCH_HISTORY = 16
};

struct caller {
	uint64_t address; /* inside the call instruction, or the one that a signal interrupted */
	uint64_t slot;	  /* where the return address is stored */
};

struct callers {
	size_t count;
	struct caller at[DEEPEST_STACK]; /* outermost first */
};

void callers_add(struct callers *callers, uint64_t address, uint64_t slot);
/* For an unwinder, which finds the innermost first. */
void callers_reverse(struct callers *callers);

struct branches {
	size_t count;
	struct {
		uint64_t from, to;
	} at[BRANCH_HISTORY]; /* newest first */
};

struct task {
	struct task *next;
	pid_t tid, parent;
	struct space *space;

	/* Valid while the thread is stopped and being stepped. */
	struct user_regs_struct registers;
	struct instruction instruction; /* the next to run */
	struct callers callers;
	bool may_have_switched; /* stacks, since `callers` were seeded */
	struct branches branches;
	uint64_t own_start, own_end; /* the program's own code, if `own_steps` is to count */
	uint64_t own_steps;
	int surprise; /* the wait status that ended a step, or 0 */

	/* The tracer's own. */
	bool is_ready;
	uint64_t entry_point, entry_word; /* a breakpoint, while the loader runs */
	uint64_t sampled_run_time;
};

/* ptrace() for requests whose arguments are numbers. */
long task_control(const struct task *task, int request, uint64_t address, uint64_t data);
/* After a stop that stepping did not cause: reads the registers and the next instruction. */
bool task_inspect(struct task *task);
static inline bool task_is_in_own_code(const struct task *task)
{
	return task->registers.rip - task->own_start < task->own_end - task->own_start;
}

/* Whether a step would enter the kernel, where the thread might block. */
bool task_is_at_syscall(const struct task *task);
/* Runs one instruction, with all its repetitions. False before a syscall, or on a surprise. */
bool task_step(struct task *task);
/* Steps into the handler of the signal that the thread has stopped for. */
bool task_enter_handler(struct task *task, int signal);
void task_drop_finished_callers(struct task *task);

#endif
