#include "skid.h"

#include <math.h>
#include <string.h>

enum {
	LONGEST_MOVE = 300,
	STRETCH_BYTES = 256,
	FASTEST_PACE = 3
};

static unsigned draw_long_skid(struct random *random)
{
	return (unsigned)pow(65, random_unit(random));
}

struct quantile {
	double length, share_below;
};

/* As measured on two Ryzen 9 machines, and on a Ryzen 7 PRO 7840U. */
static const struct quantile zen3_skid[] = { { 1, 0 },	   { 2, 0.04 },	  { 3, 0.06 }, { 9, 0.17 },
					     { 33, 0.46 }, { 106, 0.90 }, { 320, 1 } };
static const struct quantile zen4_skid[] = { { 1, 0 },	    { 9, 0.07 },    { 33, 0.42 },
					     { 106, 0.71 }, { 320, 0.955 }, { 484, 1 } };

/* Log-linear between the points. */
static unsigned draw_ibs_skid(struct random *random, const struct quantile *points)
{
	double share = random_unit(random);
	size_t i = 0;

	while (share >= points[i + 1].share_below)
		i++;
	double part = (share - points[i].share_below) /
		      (points[i + 1].share_below - points[i].share_below);

	return (unsigned)(points[i].length * pow(points[i + 1].length / points[i].length, part));
}

/* The time that an instruction takes, by its place in its file, so that every run has the same. */
static double duration_of(const struct task *task)
{
	const struct mapping *code = space_find(task->space, task->registers.rip);
	struct random random = {
		code ? (task->registers.rip - code->start + code->offset) / STRETCH_BYTES : 0
	};

	return pow(FASTEST_PACE, 2 * random_unit(&random) - 1);
}

static void capture_moment(const struct task *task, unsigned late, size_t dump_size,
			   struct moment *ret)
{
	ret->instructions_late = late;
	ret->registers = task->registers;
	ret->branches = task->branches;
	ret->callers.count = task->callers.count;
	memcpy(ret->callers.at, task->callers.at, task->callers.count * sizeof(struct caller));
	ret->stack_size =
		space_read_uncached(task->space, task->registers.rsp, ret->stack, dump_size);
}

/* Real PEBS samples fall on calls and returns more often than a timer's do. */
static bool move_to_call_or_return(struct task *task)
{
	for (unsigned i = 0; i < LONGEST_MOVE; i++) {
		if (task->instruction.kind == INSTRUCTION_CALL ||
		    task->instruction.kind == INSTRUCTION_RETURN)
			break;
		if (!task_step(task))
			return false;
	}
	return true;
}

static unsigned one_step_length(const struct task *task)
{
	struct user_regs_struct next = task->registers;

	if (task->instruction.kind != INSTRUCTION_FUSIBLE)
		return 1;
	next.rip += task->instruction.length;
	return instruction_at(task->space, &next).kind == INSTRUCTION_CONDITIONAL_JUMP ? 2 : 1;
}

bool skid_choose_instruction(struct skid_plan *plan, struct task *task)
{
	if (random_unit(&plan->random) < plan->moved_share && !move_to_call_or_return(task))
		return false;
	return !task_is_at_syscall(task);
}

bool skid_capture(struct skid_plan *plan, struct task *task, struct capture *ret)
{
	unsigned due[SKID_MODELS] = { 0 }, pending = 0;
	double time = 0;

	ret->pid = task->space->pid;
	ret->tid = task->tid;
	ret->instruction = task->instruction;
	due[SKID_ONE_STEP] = one_step_length(task);
	due[SKID_LONG] = draw_long_skid(&plan->random);
	due[SKID_IBS] = draw_ibs_skid(&plan->random, zen3_skid);
	if (plan->wanted[SKID_ZEN4] || plan->wanted[SKID_ZEN4_TIMED])
		due[SKID_ZEN4] = draw_ibs_skid(&plan->random, zen4_skid);
	if (due[SKID_LONG] < due[SKID_ONE_STEP])
		due[SKID_LONG] = due[SKID_ONE_STEP];
	due[SKID_IBS_TIMED] = due[SKID_IBS];
	due[SKID_ZEN4_TIMED] = due[SKID_ZEN4];
	ret->longest_skid = 0;
	for (size_t model = 0; model < SKID_MODELS; model++) {
		unsigned longest = due[model] * (model >= SKID_IBS_TIMED ? FASTEST_PACE : 1);

		pending |= (unsigned)plan->wanted[model] << model;
		if (plan->wanted[model] && longest > ret->longest_skid)
			ret->longest_skid = longest;
	}
	for (unsigned late = 0;; late++) {
		for (size_t model = 0; model < SKID_MODELS; model++) {
			/* The interrupt is taken before a system call, which might block. */
			if (!(pending >> model & 1) ||
			    (due[model] > (model >= SKID_IBS_TIMED ? time : late) &&
			     !task_is_at_syscall(task)))
				continue;
			pending &= ~(1U << model);
			capture_moment(task, late, plan->dump_size, &ret->at[model]);
			if (model == SKID_LONG)
				space_read_uncached(task->space,
						    ret->at[SKID_ONE_STEP].registers.rsp,
						    ret->late_bytes, plan->dump_size);
		}
		if (!pending)
			return true;
		time += duration_of(task);
		if (!task_step(task))
			return false;
	}
}
