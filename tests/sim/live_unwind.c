/*
 * libunwind's own ptrace accessors misplace the tables of objects linked by lld, and make a system
 * call for each word. These read the same things from the traced process through its page cache.
 */
#include "live_unwind.h"

#include <libunwind-x86_64.h>

/* Exported for remote unwinders, though no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t unwinder, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *argument);

enum {
	USUAL_EH_FRAME_HDR = 0x3b031b01
};

struct attempt {
	struct task *task;
	bool lacks_cfi;
};

static int search_object(unw_addr_space_t unwinder, unw_word_t ip, unw_proc_info_t *info,
			 int need_unwind_info, struct attempt *attempt)
{
	const struct mapping *mapping = space_find(attempt->task->space, ip);
	struct {
		uint32_t version_and_encodings, eh_frame, entries;
	} header = { 0 };

	if (mapping && mapping->eh_frame_hdr)
		space_read(attempt->task->space, mapping->eh_frame_hdr, &header, sizeof(header));
	if (header.version_and_encodings != USUAL_EH_FRAME_HDR)
		return -UNW_ENOINFO;
	unw_dyn_info_t table = {
		.start_ip = mapping->start,
		.end_ip = mapping->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = mapping->eh_frame_hdr,
			   .table_data = mapping->eh_frame_hdr + sizeof(header),
			   .table_len = header.entries },
	};

	return search_unwind_table(unwinder, ip, &table, info, need_unwind_info, attempt);
}

static int find_proc_info(unw_addr_space_t unwinder, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *argument)
{
	struct attempt *attempt = argument;
	int result = search_object(unwinder, ip, info, need_unwind_info, attempt);

	attempt->lacks_cfi |= result < 0;
	return result;
}

static void put_unwind_info(unw_addr_space_t unwinder, unw_proc_info_t *info, void *argument)
{
	(void)unwinder, (void)info, (void)argument;
}

static int get_dynamic_info(unw_addr_space_t unwinder, unw_word_t *address, void *argument)
{
	(void)unwinder, (void)address, (void)argument;
	return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t unwinder, unw_word_t address, unw_word_t *value,
			 int write, void *argument)
{
	const struct attempt *attempt = argument;

	(void)unwinder;
	if (write || space_read(attempt->task->space, address, value, 8) != 8)
		return -UNW_EINVAL;
	return 0;
}

static int access_register(unw_addr_space_t unwinder, unw_regnum_t number, unw_word_t *value,
			   int write, void *argument)
{
	const struct user_regs_struct *r = &((struct attempt *)argument)->task->registers;
	const uint64_t in_dwarf_order[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					    r->r12, r->r13, r->r14, r->r15, r->rip };

	(void)unwinder;
	if (write || (size_t)number >= COUNT_OF(in_dwarf_order))
		return -UNW_EBADREG;
	*value = in_dwarf_order[number];
	return 0;
}

void live_unwind_forget(struct space *space)
{
	if (space->unwinder)
		unw_destroy_addr_space(space->unwinder);
	space->unwinder = NULL;
}

static unw_addr_space_t unwinder_for(struct space *space)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
	};

	if (!space->unwinder) {
		space->unwinder = unw_create_addr_space(&accessors, 0);
		if (!space->unwinder)
			die("cannot start libunwind");
		unw_set_caching_policy(space->unwinder, UNW_CACHE_GLOBAL);
	} else if (space->code_changed) {
		unw_flush_cache(space->unwinder, 0, 0);
	}
	space->code_changed = false;
	return space->unwinder;
}

static bool is_signal_trampoline(struct space *space, uint64_t address)
{
	const uint64_t mov_rt_sigreturn_syscall = 0x0f0000000fc0c748;
	uint64_t code = 0;

	space_read(space, address, &code, sizeof(code));
	return code == mov_rt_sigreturn_syscall;
}

/* A guess by RBP leaves libunwind with a wrong RSP, but it knows where it read the address. */
static uint64_t slot_of_ip(unw_cursor_t *cursor, bool was_guessed)
{
	unw_save_loc_t location = { 0 };
	unw_word_t sp;

	if (was_guessed && unw_get_save_loc(cursor, UNW_REG_IP, &location) == 0)
		return location.u.addr;
	unw_get_reg(cursor, UNW_REG_SP, &sp);
	return sp - 8;
}

/* An interpreter that is made at run time may push its return addresses by hand. */
static bool is_jit_code(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	return mapping && mapping_is_code(mapping) && !mapping->eh_frame_hdr && !mapping->inode;
}

static bool find_callers(struct task *task)
{
	struct attempt attempt = { .task = task };
	struct callers *callers = &task->callers;
	bool was_interrupted = is_signal_trampoline(task->space, task->registers.rip);
	unw_cursor_t cursor;
	unw_word_t ip;
	int more;

	if (unw_init_remote(&cursor, unwinder_for(task->space), &attempt) != 0)
		return false;
	while ((more = unw_step(&cursor)) > 0) {
		/* A caller without CFI is taken to keep a frame pointer. A leaf may not have yet.
		 */
		if ((attempt.lacks_cfi && !callers->count) || callers->count == DEEPEST_STACK / 2)
			return false;
		unw_get_reg(&cursor, UNW_REG_IP, &ip);
		bool is_trampoline = is_signal_trampoline(task->space, ip);
		bool is_call = !was_interrupted && !is_trampoline;

		callers_add(callers, ip - is_call, slot_of_ip(&cursor, attempt.lacks_cfi));
		if (is_call && !is_jit_code(task->space, ip) &&
		    !instruction_follows_call(task->space, ip))
			return instruction_starts_context(task->space, ip);
		was_interrupted = is_trampoline;
		attempt.lacks_cfi = false;
	}
	return more == 0 && !attempt.lacks_cfi && callers->count > 0;
}

bool live_unwind(struct task *task)
{
	struct callers *callers = &task->callers;

	callers->count = 0;
	space_drop_cache(task->space);
	/* CFI is most often stale at a ret. */
	if (!find_callers(task) || (task->instruction.kind == INSTRUCTION_RETURN &&
				    callers->at[0].slot != task->registers.rsp))
		return false;
	callers_reverse(callers);
	return true;
}
