#include "unwind/libunwind_check.h"

#include <libunwind-x86_64.h>
#include <stdlib.h>

#include "base/hash.h"
#include "code/object.h"
#include "unwind/eh_index.h"

/* libunwind reads the FDE table from the target. No process has this address: it is not canonical.
 */
#define TABLE_ADDRESS (UINT64_C(1) << 62)
/* A failed read this far above RSP is a frame past the dump; any other is a wild pointer. */
#define STACK_REACH (UINT64_C(64) << 20)

/* Exported for remote unwinders such as perf, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t as, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *arg);

struct indexed_object {
	const struct pf_object *object;
	struct pf_eh_index index;
	UT_hash_handle hh;
};

struct pf_checker {
	unw_addr_space_t as;
	uint64_t stamp; /* of the space that libunwind's cache describes */
	struct indexed_object *objects;

	const struct pf_capture *capture;
	/* The frame being stepped from, and what happened meanwhile. */
	const struct pf_region *region;
	const struct pf_eh_index *index;
	bool no_cfi;
	bool failed_read; /* of memory or of a register */
	bool past_dump;
	bool read_zero; /* the last word read from the stack was 0 */
};

static int find_proc_info(unw_addr_space_t as, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	struct pf_checker *checker = arg;
	int result = -UNW_ENOINFO;

	if (checker->index && ip >= checker->region->start && ip < checker->region->end) {
		unw_dyn_info_t table = {
			.format = UNW_INFO_FORMAT_REMOTE_TABLE,
			.start_ip = checker->region->start,
			.end_ip = checker->region->end,
			.u.rti = { .segbase = checker->index->base + checker->region->bias,
				   .table_data = TABLE_ADDRESS,
				   .table_len = checker->index->count },
		};
		result = search_unwind_table(as, ip, &table, info, need_unwind_info, arg);
	}
	if (result >= 0)
		return result;
	/* Any error but ENOINFO, after which libunwind would guess by RBP. */
	checker->no_cfi = true;
	return -UNW_EINVAL;
}

static bool read_object(const struct pf_checker *checker, uint64_t address, uint64_t *ret)
{
	const struct pf_eh_index *index = checker->index;

	if (!index)
		return false;
	if (address - TABLE_ADDRESS > (index->count - 1) * sizeof(struct pf_eh_entry))
		return pf_eh_index_read(index, address - checker->region->bias, ret);
	*ret = pf_load_u64(index->entries + (address - TABLE_ADDRESS));
	return true;
}

static int access_mem(unw_addr_space_t as, unw_word_t address, unw_word_t *value, int write,
		      void *arg)
{
	struct pf_checker *checker = arg;

	(void)as;
	if (write)
		return -UNW_EINVAL;
	if (pf_capture_read(checker->capture, address, value)) {
		checker->read_zero = *value == 0;
		return 0;
	}
	if (read_object(checker, address, value))
		return 0;
	checker->failed_read = true;
	checker->past_dump |= address - checker->capture->regs.value[PF_RSP] < STACK_REACH;
	return -UNW_EINVAL;
}

/* libunwind numbers the registers as DWARF does. */
static int access_reg(unw_addr_space_t as, unw_regnum_t reg, unw_word_t *value, int write,
		      void *arg)
{
	struct pf_checker *checker = arg;
	const struct pf_registers *regs = &checker->capture->regs;

	(void)as;
	if (write || reg < 0 || reg >= PF_REG_COUNT || !(regs->known & PF_REG_BIT(reg))) {
		checker->failed_read = true;
		return -UNW_EBADREG;
	}
	*value = regs->value[reg];
	return 0;
}

static int access_fpreg(unw_addr_space_t as, unw_regnum_t reg, unw_fpreg_t *value, int write,
			void *arg)
{
	(void)as, (void)reg, (void)value, (void)write, (void)arg;
	return -UNW_EBADREG;
}

static void put_unwind_info(unw_addr_space_t as, unw_proc_info_t *info, void *arg)
{
	(void)as, (void)info, (void)arg;
}

static int get_dyn_info_list_addr(unw_addr_space_t as, unw_word_t *address, void *arg)
{
	(void)as, (void)address, (void)arg;
	return -UNW_ENOINFO;
}

struct pf_error *pf_checker_create(struct pf_checker **ret)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg,
				      .access_fpreg = access_fpreg };
	struct pf_checker *checker = calloc(1, sizeof(*checker));

	if (checker)
		checker->as = unw_create_addr_space(&accessors, 0);
	if (!checker || !checker->as) {
		free(checker);
		return pf_error_no_memory();
	}
	unw_set_caching_policy(checker->as, UNW_CACHE_GLOBAL);
	*ret = checker;
	return NULL;
}

static void destroy_indexed_object(struct indexed_object *indexed)
{
	pf_eh_index_deinit(&indexed->index);
	free(indexed);
}

void pf_checker_destroy(struct pf_checker *checker)
{
	if (!checker)
		return;
	unw_destroy_addr_space(checker->as);
	PF_HASH_DESTROY(checker->objects, destroy_indexed_object);
	free(checker);
}

static const struct pf_eh_index *index_of(struct pf_checker *checker,
					  const struct pf_object *object)
{
	struct indexed_object *indexed;
	size_t size;

	HASH_FIND_PTR(checker->objects, &object, indexed);
	if (!indexed) {
		const uint8_t *image = pf_object_image(object, &size);

		indexed = calloc(1, sizeof(*indexed));
		if (!indexed)
			return NULL;
		indexed->object = object;
		pf_eh_index_init(image, size, &indexed->index);
		HASH_ADD_PTR(checker->objects, object, indexed);
		if (!PF_HASH_ADDED(indexed)) {
			destroy_indexed_object(indexed);
			return NULL;
		}
	}
	return indexed->index.count ? &indexed->index : NULL;
}

static void enter_frame(struct pf_checker *checker, const struct pf_region *region)
{
	checker->region = region;
	checker->index = region && region->object ? index_of(checker, region->object) : NULL;
	checker->no_cfi = false;
	checker->failed_read = false;
	checker->past_dump = false;
	checker->read_zero = false;
}

static enum pf_check_end why_stopped(const struct pf_checker *checker, int step_result)
{
	if (checker->no_cfi)
		return PF_CHECK_UNREADABLE;
	if (checker->past_dump)
		return PF_CHECK_DUMP;
	/* With all that it asked for at hand, it must have failed on the CFI itself. */
	if (step_result < 0 && step_result != -UNW_EBADFRAME && !checker->failed_read)
		return PF_CHECK_UNREADABLE;
	/* Some versions take a return address of 0 for the root, too. */
	return step_result == 0 && !checker->read_zero ? PF_CHECK_ROOT : PF_CHECK_BROKEN;
}

static enum pf_check_end walk(struct pf_checker *checker, const struct pf_space *space,
			      struct pf_checked_stack *ret)
{
	unw_cursor_t cursor;
	unw_word_t pc;

	enter_frame(checker, pf_space_find(space, ret->pcs[0]));
	if (unw_init_remote(&cursor, checker->as, checker) < 0)
		return PF_CHECK_BROKEN;
	while (ret->count < PF_MAX_FRAMES) {
		if (!checker->index)
			return PF_CHECK_UNREADABLE;
		int result = unw_step(&cursor);
		if (result <= 0 || checker->no_cfi)
			return why_stopped(checker, result);
		if (unw_get_reg(&cursor, UNW_REG_IP, &pc) < 0 || !pf_space_find(space, pc))
			return PF_CHECK_BROKEN;
		ret->pcs[ret->count++] = pc;
		enter_frame(checker, pf_space_find(space, pc));
	}
	return PF_CHECK_DUMP;
}

void pf_checker_unwind(struct pf_checker *checker, const struct pf_space *space,
		       const struct pf_capture *capture, struct pf_checked_stack *ret)
{
	if (checker->stamp != space->stamp)
		unw_flush_cache(checker->as, 0, 0);
	checker->stamp = space->stamp;
	checker->capture = capture;
	ret->pcs[0] = capture->regs.value[PF_RIP];
	ret->count = 1;
	ret->end = walk(checker, space, ret);
}
