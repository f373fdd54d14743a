#include "export/stacks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/text.h"

struct builder {
	struct pf_stacks *stacks;
	struct pf_namer *namer;
	bool with_inlined;
	const char **names;
	size_t depth, capacity;
};

void pf_stacks_deinit(struct pf_stacks *stacks)
{
	PF_HASH_DESTROY(stacks->table, free);
	free(stacks->rows);
}

static bool add_name(struct builder *builder, const char *name)
{
	if (!name || !PF_RESERVE(builder->names, builder->capacity, builder->depth + 1))
		return false;
	builder->names[builder->depth++] = name;
	return true;
}

static bool add_names(struct builder *builder, const struct pf_profile_stack *stack)
{
	if (!stack)
		return true;

	const struct pf_frame_names *names =
		pf_namer_name(builder->namer, stack->leaf, builder->with_inlined);
	bool ok = names && add_names(builder, stack->callers);

	for (size_t i = ok ? names->count : 0; ok && i-- > 0;)
		ok = add_name(builder, names->lines[i].function);
	return ok;
}

static struct pf_named_stack *find_or_add(struct builder *builder, const struct pf_profile_row *row,
					  enum pf_side side)
{
	struct pf_named_stack *stack;

	builder->depth = 0;
	if (!add_name(builder, pf_symbols_intern(builder->namer->symbols,
						 row->comm[0] ? row->comm : "[unknown]")) ||
	    !add_names(builder, row->stacks[side]))
		return NULL;

	size_t size = builder->depth * sizeof(*builder->names);

	HASH_FIND(hh, builder->stacks->table, builder->names, size, stack);
	if (stack)
		return stack;
	stack = calloc(1, sizeof(*stack) + size);
	if (!stack)
		return NULL;
	stack->depth = builder->depth;
	memcpy(stack->names, builder->names, size);
	HASH_ADD_KEYPTR(hh, builder->stacks->table, stack->names, size, stack);
	if (PF_HASH_ADDED(stack))
		return stack;
	free(stack);
	return NULL;
}

static bool add_row(struct builder *builder, const struct pf_profile_row *row, uint64_t weight)
{
	struct pf_stacks *stacks = builder->stacks;
	struct pf_named_row *named = &stacks->rows[stacks->row_count++];

	*named = (struct pf_named_row){ .fate = row->fate,
					.is_completed = row->is_completed,
					.samples = row->samples,
					.weight = weight };
	stacks->weight += weight;
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++) {
		struct pf_named_stack *stack = find_or_add(builder, row, side);

		if (!stack)
			return false;
		stack->weights[side] += weight;
		named->stacks[side] = stack;
	}
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct pf_named_row *a = left;
	const struct pf_named_row *b = right;

	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++)
		if (a->stacks[side] != b->stacks[side])
			return PF_COMPARE(a->stacks[side]->number, b->stacks[side]->number);
	return a->fate != b->fate ? PF_COMPARE(a->fate, b->fate)
				  : PF_COMPARE(a->is_completed, b->is_completed);
}

/* The stacks must be in order. */
static void merge_rows(struct pf_stacks *stacks)
{
	size_t count = 0;

	for (struct pf_named_stack *stack = stacks->table; stack; stack = stack->hh.next)
		stack->number = count++;
	pf_array_sort(stacks->rows, stacks->row_count, sizeof(*stacks->rows), compare_rows);
	count = 0;
	for (const struct pf_named_row *row = stacks->rows; row < stacks->rows + stacks->row_count;
	     row++) {
		if (count && compare_rows(&stacks->rows[count - 1], row) == 0) {
			stacks->rows[count - 1].samples += row->samples;
			stacks->rows[count - 1].weight += row->weight;
		} else {
			stacks->rows[count++] = *row;
		}
	}
	stacks->row_count = count;
}

static int compare_stacks(const struct pf_named_stack *a, const struct pf_named_stack *b)
{
	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		if (a->names[i] != b->names[i])
			return strcmp(a->names[i], b->names[i]);
	}
	return PF_COMPARE(a->depth, b->depth);
}

struct pf_error *pf_stacks_init(const struct pf_selection *selection, struct pf_namer *namer,
				bool with_inlined, struct pf_stacks *ret)
{
	struct builder builder = { .stacks = ret, .namer = namer, .with_inlined = with_inlined };
	const struct pf_profile_row *row;

	*ret = (struct pf_stacks){ .rows = calloc(selection->report->profile.rows.count + 1,
						  sizeof(*ret->rows)) };

	bool ok = ret->rows;

	for (size_t at = 0; ok && (row = pf_memo_next(&selection->report->profile.rows, &at));)
		if (pf_selection_has(selection, row->event))
			ok = add_row(&builder, row,
				     selection->is_by_period ? pf_selection_period(selection, row)
							     : row->samples);
	free(builder.names);
	HASH_SORT(ret->table, compare_stacks);
	if (ok)
		merge_rows(ret);
	return ok ? NULL : pf_error_no_memory();
}

void pf_stacks_write_folded(const struct pf_stacks *stacks, enum pf_side side, FILE *out)
{
	for (const struct pf_named_stack *stack = stacks->table; stack; stack = stack->hh.next) {
		uint64_t weight = stack->weights[side];

		if (!weight)
			continue;
		for (size_t i = 0; i < stack->depth; i++) {
			pf_text_write(out, stack->names[i], PF_TEXT_FOLDED);
			fputc(i + 1 < stack->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", weight);
	}
}
