/*
 * Jump tables are found by their contents, as the instructions that use one may lie far apart: any
 * data that the function refers to is a table if it starts with a run of the function's own
 * instruction addresses. A few may point elsewhere in the code, to a cold part.
 */
#include <stdlib.h>

#include "base/array.h"
#include "base/bytes.h"
#include "code/listing.h"
#include "code/object_private.h"

#define MAX_ENTRIES 4096
#define MAX_TABLES 4096
#define MAX_ENTRIES_IN_ALL (1 << 18)
#define MAX_FOREIGN_RUN 64
/* How far before an indirect jump a reference to a table is taken to be that jump's. */
#define TABLE_REACH 8

static bool is_code(const struct pf_object *object, uint64_t vaddr)
{
	const struct pf_segment *segment = pf_object_segment(object, vaddr);

	return segment && segment->executable;
}

static int by_vaddr(const void *left, const void *right)
{
	const struct pf_jump_table *a = left;
	const struct pf_jump_table *b = right;

	return PF_COMPARE(a->vaddr, b->vaddr);
}

static int by_value(const void *left, const void *right)
{
	return PF_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Entries are 8-byte addresses, or 4-byte offsets from the table. */
static bool read_entries(struct pf_listing *listing, uint64_t vaddr, size_t room, size_t width)
{
	struct pf_jump_tables *tables = &listing->tables;
	const struct pf_object *object = listing->function->object;
	size_t len;
	const uint8_t *bytes =
		pf_object_bytes(object, vaddr, PF_MIN(room, MAX_ENTRIES * width), &len);
	size_t foreign_run = 0;

	for (size_t at = 0; at + width <= len && foreign_run < MAX_FOREIGN_RUN &&
			    tables->target_count < MAX_ENTRIES_IN_ALL;
	     at += width) {
		uint64_t target = width == 8 ? pf_load_u64(bytes + at)
					     : vaddr + (uint64_t)(int32_t)pf_load_u32(bytes + at);
		const struct pf_listed *insn = pf_listed_at(listing, target);

		if (!insn) {
			if (pf_function_covers(listing->function, target) ||
			    !is_code(object, target))
				break;
			foreign_run++;
			continue;
		}
		/* A pointer to the entry is a function pointer, not a case. */
		if (insn->offset == 0)
			break;
		if (!PF_RESERVE(tables->targets, tables->target_capacity, tables->target_count + 1))
			return false;
		tables->targets[tables->target_count++] = (uint32_t)(insn - listing->insns);
		foreign_run = 0;
	}
	return true;
}

static bool read_table(struct pf_listing *listing, struct pf_jump_table *table, size_t room)
{
	struct pf_jump_tables *tables = &listing->tables;
	size_t first = tables->target_count;

	table->first_target = first;
	table->target_count = 0;
	if (!read_entries(listing, table->vaddr, room, 8) ||
	    (tables->target_count == first && !read_entries(listing, table->vaddr, room, 4)))
		return false;
	if (tables->target_count == first)
		return true;

	uint32_t *targets = tables->targets + first;

	pf_array_sort(targets, tables->target_count - first, sizeof(*targets), by_value);
	for (size_t i = 0; i < tables->target_count - first; i++) {
		listing->insns[targets[i]].is_jumped_to = true;
		if (i == 0 || targets[i] != targets[table->target_count - 1])
			targets[table->target_count++] = targets[i];
	}
	tables->target_count = first + table->target_count;
	return true;
}

bool pf_listing_find_tables(struct pf_listing *listing)
{
	struct pf_jump_tables *tables = &listing->tables;
	size_t capacity = 0;
	size_t count = 0;

	for (size_t i = 0; i < listing->count && count < MAX_TABLES; i++) {
		if (!listing->insns[i].insn.reference)
			continue;
		if (!PF_RESERVE(tables->items, capacity, count + 1))
			return false;
		tables->items[count++].vaddr = listing->insns[i].insn.reference;
	}
	pf_array_sort(tables->items, count, sizeof(*tables->items), by_vaddr);
	for (size_t i = 0; i < count; i++) {
		struct pf_jump_table table = tables->items[i];
		/* A table ends where the next thing that the function refers to begins. */
		size_t room = i + 1 < count ? tables->items[i + 1].vaddr - table.vaddr : SIZE_MAX;

		if (!read_table(listing, &table, room))
			return false;
		if (table.target_count)
			tables->items[tables->count++] = table;
	}
	return true;
}

size_t pf_listing_table_of(const struct pf_listing *listing, const struct pf_listed *jump)
{
	const struct pf_jump_tables *tables = &listing->tables;
	size_t reach = PF_MIN(TABLE_REACH, (size_t)(jump - listing->insns));

	for (size_t back = 0; back <= reach; back++) {
		const struct pf_insn *insn = &(jump - back)->insn;
		size_t count = PF_COUNT_UP_TO(tables->items, tables->count, vaddr, insn->reference);

		if (back > 0 && insn->transfer != PF_TRANSFER_NONE &&
		    insn->transfer != PF_TRANSFER_BRANCH)
			break;
		if (count && tables->items[count - 1].vaddr == insn->reference)
			return count - 1;
	}
	return tables->count;
}
