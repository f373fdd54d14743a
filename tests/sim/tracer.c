#include "tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "go_unwind.h"
#include "live_unwind.h"
#include "procfs.h"

enum {
	MOST_SETTLING_STEPS = 8,
	MOST_SEED_ATTEMPTS = 12,
	BREAKPOINT = 0xcc
};

static void use_space(struct task *task, struct space *space)
{
	if (task->space && --task->space->users == 0) {
		live_unwind_forget(task->space);
		space_destroy(task->space);
	}
	task->space = space;
	if (space)
		space->users++;
}

static struct task *add_task(struct tracer *tracer, pid_t tid, pid_t parent, struct space *space)
{
	struct task *task = allocate(sizeof(*task));

	task->tid = tid;
	task->parent = parent;
	use_space(task, space);
	task->next = tracer->tasks;
	tracer->tasks = task;
	return task;
}

static void remove_task(struct tracer *tracer, struct task *task)
{
	struct task **link = &tracer->tasks;

	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	record_exit(tracer->recordings, task);
	use_space(task, NULL);
	free(task);
}

static void resume(const struct tracer *tracer, struct task *task)
{
	bool is_stepping = tracer->gap && !task->entry_point;

	task->is_ready = false;
	task_control(task, is_stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, 0, 0);
}

static bool step_many(struct task *task, unsigned count)
{
	while (count--)
		if (!task_step(task))
			return false;
	return true;
}

static bool seed_callers(const struct tracer *tracer, struct task *task)
{
	record_mappings(tracer->recordings, task);
	task->may_have_switched = !(go_is_running(task) ? go_unwind(task) : live_unwind(task));
	return !task->may_have_switched;
}

/* Stepping uses no CFI, so it notices a switch of stacks only in Go. */
static bool confirm_callers(const struct tracer *tracer, struct task *task)
{
	if (!tracer->needs_callers || !task->may_have_switched)
		return true;
	record_mappings(tracer->recordings, task);
	if (!tracer->gap || go_is_running(task))
		return seed_callers(tracer, task);
	go_end_callers_at_switch(task);
	return true;
}

static bool take_sample(struct tracer *tracer, struct task *task, unsigned steps_before)
{
	if (!step_many(task, tracer->lead_in + steps_before) ||
	    !skid_choose_instruction(&tracer->plan, task))
		return false;
	tracer->capture->has_truth = confirm_callers(tracer, task);
	if (!tracer->capture->has_truth && !tracer->keeps_unscored)
		return true;
	if (!skid_capture(&tracer->plan, task, tracer->capture))
		return false;
	record_mappings(tracer->recordings, task);
	record_sample(tracer->recordings, tracer->capture);
	tracer->samples_taken++;
	return true;
}

/* False if the thread cannot be stepped on. */
static bool step_until_seeded(const struct tracer *tracer, struct task *task)
{
	task->callers.count = 0;
	for (unsigned attempt = 0; tracer->needs_callers && attempt < MOST_SEED_ATTEMPTS;
	     attempt++) {
		if (seed_callers(tracer, task))
			break;
		task->callers.count = 0;
		if (!task_step(task))
			return false;
	}
	return true;
}

static void sample_interrupted(struct tracer *tracer, struct task *task)
{
	bool in_user_code = task_inspect(task) && (int64_t)task->registers.orig_rax < 0;

	if (in_user_code && step_until_seeded(tracer, task))
		take_sample(tracer, task, random_below(&tracer->plan.random, MOST_SETTLING_STEPS));
	task->sampled_run_time = procfs_run_time(task->tid);
	if (!task->surprise)
		resume(tracer, task);
}

static bool claim_early_child(struct tracer *tracer, pid_t tid)
{
	struct buffer *early = &tracer->early_children;

	for (size_t at = 0; at < early->size; at += sizeof(tid)) {
		if (memcmp(early->data + at, &tid, sizeof(tid)) == 0) {
			early->size -= sizeof(tid);
			memmove(early->data + at, early->data + early->size, sizeof(tid));
			return true;
		}
	}
	return false;
}

static void on_clone(struct tracer *tracer, struct task *parent, bool is_thread)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &message);
	pid_t tid = (pid_t)message;

	if (!claim_early_child(tracer, tid))
		waitpid(tid, NULL, __WALL);
	record_mappings(tracer->recordings, parent);
	struct task *child = add_task(tracer, tid, parent->space->pid,
				      is_thread ? parent->space : space_create(tid, parent->space));

	record_fork(tracer->recordings, child, parent);
	if (tracer->gap && task_inspect(child) && task_inspect(parent)) {
		if (child->registers.rsp == parent->registers.rsp)
			child->callers = parent->callers;
		child->is_ready = true;
	} else {
		resume(tracer, child);
	}
}

static void on_exec(struct tracer *tracer, struct task *task)
{
	char name[32];

	use_space(task, space_create(task->tid, NULL));
	procfs_name(task->tid, name, sizeof(name));
	record_exec(tracer->recordings, task, name);
	record_mappings(tracer->recordings, task);
	task->callers.count = 0;
	if (tracer->gap) {
		/* The dynamic loader would take longer to step through than most tests. */
		task->entry_point = procfs_entry_point(task->tid);

		const struct mapping *own = space_find(task->space, task->entry_point);

		task->own_start = own ? own->start : 0;
		task->own_end = own ? own->end : 0;
		space_read_uncached(task->space, task->entry_point, &task->entry_word, 8);
		task_control(task, PTRACE_POKETEXT, task->entry_point,
			     (task->entry_word & ~0xffULL) | BREAKPOINT);
	}
}

static void on_trap_while_stepping(struct task *task)
{
	if (task->entry_point) {
		task_control(task, PTRACE_POKETEXT, task->entry_point, task->entry_word);
		task_control(task, PTRACE_POKEUSER, offsetof(struct user, regs.rip),
			     task->entry_point);
		task->entry_point = 0;
	}
	task->is_ready = task_inspect(task);
	/* A return from a signal handler ends frames. vfork(), which pops its own, does not. */
	if ((int64_t)task->registers.orig_rax < 0)
		task_drop_finished_callers(task);
}

static void on_signal(const struct tracer *tracer, struct task *task, int signal)
{
	if (tracer->gap && signal == SIGTRAP)
		on_trap_while_stepping(task);
	else if (tracer->gap && procfs_catches(task->tid, signal))
		task->is_ready = task_enter_handler(task, signal);
	else if (tracer->gap && (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH))
		task->is_ready = task_inspect(task);
	else
		task_control(task, PTRACE_CONT, 0, signal == SIGTRAP ? 0 : signal);
}

/* Handles a wait status, and those that handling it brings about. */
static void on_status(struct tracer *tracer, struct task *task, int status)
{
	do {
		int event = status >> 16;

		task->surprise = 0;
		task->is_ready = false;
		if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
			task_control(task, PTRACE_DETACH, 0, 0);
			remove_task(tracer, task);
			return;
		}
		if (event == 0) {
			on_signal(tracer, task, WSTOPSIG(status));
		} else if (event == PTRACE_EVENT_STOP && !tracer->gap) {
			sample_interrupted(tracer, task);
		} else {
			if (event == PTRACE_EVENT_EXEC)
				on_exec(tracer, task);
			else if (event != PTRACE_EVENT_STOP)
				on_clone(tracer, task, event == PTRACE_EVENT_CLONE);
			resume(tracer, task);
		}
	} while ((status = task->surprise));
}

static bool handle_next_status(struct tracer *tracer, int wait_flags)
{
	struct task *task = tracer->tasks;
	int status;
	pid_t tid = waitpid(-1, &status, __WALL | wait_flags);

	if (tid < 0)
		die("lost the traced program: %s", strerror(errno));
	while (task && task->tid != tid)
		task = task->next;
	if (task)
		on_status(tracer, task, status);
	else if (tid && WIFSTOPPED(status))
		put_bytes(&tracer->early_children, &tid, sizeof(tid));
	return tid != 0;
}

/* Interrupts the thread that has run longest since its last sample, if that is long enough. */
static void advance_by_timer(struct tracer *tracer)
{
	uint64_t wait_ns =
		tracer->interval_us * (500ULL + random_below(&tracer->plan.random, 1000));
	struct timespec timeout = { (time_t)(wait_ns / 1000000000), (long)(wait_ns % 1000000000) };
	uint64_t longest = wait_ns / 2;
	struct task *chosen = NULL;
	sigset_t child_signal;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	if (handle_next_status(tracer, WNOHANG) || sigtimedwait(&child_signal, NULL, &timeout) > 0)
		return;
	for (struct task *task = tracer->tasks; task; task = task->next) {
		uint64_t unsampled = procfs_run_time(task->tid) - task->sampled_run_time;

		if (unsampled > longest) {
			longest = unsampled;
			chosen = task;
		}
	}
	if (chosen) {
		chosen->sampled_run_time += longest;
		task_control(chosen, PTRACE_INTERRUPT, 0, 0);
	}
}

/* Each gap starts at a count that no library's code can change, not even within a skid. */
static bool step_by_own_code(struct tracer *tracer, struct task *task)
{
	uint64_t steps = task->own_steps;

	if (steps < tracer->skip || !task_is_in_own_code(task))
		return task_step(task);

	unsigned gap = random_below(&tracer->plan.random, 2 * tracer->gap);
	bool is_taken = take_sample(tracer, task, gap);

	tracer->skip = (unsigned)steps + 1 + gap + tracer->capture->longest_skid;
	return is_taken;
}

static bool step_onwards(struct tracer *tracer, struct task *task)
{
	if (task->registers.rip == tracer->start)
		tracer->start = 0;
	if (tracer->start)
		return task_step(task);
	if (tracer->is_paced_by_own_code)
		return step_by_own_code(tracer, task);
	if (!tracer->skip)
		return take_sample(tracer, task,
				   random_below(&tracer->plan.random, 2 * tracer->gap));
	tracer->skip--;
	return task_step(task);
}

/* Steps some thread up to its next sample. A system call is only started, as it may block. */
static void advance_by_stepping(struct tracer *tracer)
{
	struct task *chosen = NULL;
	unsigned ready = 0;

	for (struct task *task = tracer->tasks; task; task = task->next)
		if (task->is_ready && (++ready == 1 || !random_below(&tracer->plan.random, ready)))
			chosen = task;
	if (!chosen) {
		handle_next_status(tracer, 0);
		return;
	}
	if (!step_onwards(tracer, chosen)) {
		if (chosen->surprise)
			on_status(tracer, chosen, chosen->surprise);
		else
			resume(tracer, chosen);
	}
	if (tracer->tasks && tracer->tasks->next)
		handle_next_status(tracer, WNOHANG);
}

static void launch(struct tracer *tracer, char *const *command)
{
	const unsigned options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
				 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL;
	int gate[2], status;
	sigset_t none;
	char byte;
	pid_t pid = pipe(gate) == 0 ? fork() : -1;

	if (pid < 0)
		die("cannot start %s: %s", command[0], strerror(errno));
	if (pid == 0) {
		close(gate[1]);
		if (read(gate[0], &byte, 1) != 1)
			_Exit(2);
		close(gate[0]);
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		if (tracer->gap)
			personality(ADDR_NO_RANDOMIZE);
		execvp(command[0], command);
		die("cannot run %s: %s", command[0], strerror(errno));
	}
	struct task *task = add_task(tracer, pid, getpid(), NULL);

	if (task_control(task, PTRACE_SEIZE, 0, options) != 0 || write(gate[1], "", 1) != 1)
		die("cannot trace %s: %s", command[0], strerror(errno));
	close(gate[0]);
	close(gate[1]);
	if (waitpid(pid, &status, __WALL) < 0 || status >> 16 != PTRACE_EVENT_EXEC)
		die("%s did not start", command[0]);
	on_status(tracer, task, status);
}

static void kill_tasks(struct tracer *tracer)
{
	int status;
	pid_t tid;

	while (tracer->tasks) {
		kill(tracer->tasks->space->pid, SIGKILL);
		remove_task(tracer, tracer->tasks);
	}
	for (size_t at = 0; at < tracer->early_children.size; at += sizeof(tid)) {
		memcpy(&tid, tracer->early_children.data + at, sizeof(tid));
		kill(tid, SIGKILL);
	}
	buffer_free(&tracer->early_children);
	/* What stops now is on its way out, or a child that has only just been born. */
	while ((tid = waitpid(-1, &status, __WALL)) > 0) {
		if (WIFSTOPPED(status)) {
			kill(tid, SIGKILL);
			ptrace(PTRACE_CONT, tid, NULL, NULL);
		}
	}
}

void tracer_run(struct tracer *tracer, char *const *command)
{
	sigset_t child_signal;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);
	tracer->capture = allocate(sizeof(*tracer->capture));
	launch(tracer, command);
	while (tracer->tasks && tracer->samples_taken < tracer->samples_wanted) {
		if (tracer->gap)
			advance_by_stepping(tracer);
		else
			advance_by_timer(tracer);
	}
	kill_tasks(tracer);
	free(tracer->capture);
}
