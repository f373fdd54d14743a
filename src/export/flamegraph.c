#include "export/flamegraph.h"

#include <inttypes.h>

#include "export/picture.h"
#include "report/text.h"

/* Names are numbered in the order of their first use. */
struct numbered {
	struct pf_key key;
	size_t number;
};

static size_t shared_depth(const struct pf_named_stack *stack)
{
	const struct pf_named_stack *previous = stack->hh.prev;
	size_t depth = 0;

	while (previous && depth < previous->depth && previous->names[depth] == stack->names[depth])
		depth++;
	return depth;
}

/* One on each line. False if memory is short. */
static bool write_names(const struct pf_stacks *stacks, struct pf_memo *numbers, FILE *out)
{
	fputs("<metadata id=\"names\">", out);
	for (const struct pf_named_stack *stack = stacks->table; stack; stack = stack->hh.next) {
		for (size_t level = shared_depth(stack); level < stack->depth; level++) {
			const struct numbered new = { PF_KEY(stack->names[level], 0),
						      numbers->count };

			if (pf_memo_find(numbers, new.key))
				continue;
			if (!pf_memo_add(numbers, &new, sizeof(new)))
				return false;
			pf_text_write(out, stack->names[level], PF_TEXT_XML);
			fputc('\n', out);
		}
	}
	fputs("</metadata>\n", out);
	return true;
}

/* For each, how many names it shares with the one before, how many follow, and those. */
static void write_stacks(const struct pf_stacks *stacks, const struct pf_memo *numbers, FILE *out)
{
	fputs("<metadata id=\"stacks\">", out);
	for (const struct pf_named_stack *stack = stacks->table; stack; stack = stack->hh.next) {
		size_t level = shared_depth(stack);

		fprintf(out, "%zu,%zu,", level, stack->depth - level);
		for (; level < stack->depth; level++) {
			const struct numbered *name =
				pf_memo_find(numbers, PF_KEY(stack->names[level], 0));

			fprintf(out, "%zu,", name ? name->number : 0);
		}
		fputc('\n', out);
	}
	fputs("</metadata>\n", out);
}

static void write_rows(const struct pf_stacks *stacks, FILE *out)
{
	fputs("<metadata id=\"rows\">", out);
	for (const struct pf_named_row *row = stacks->rows; row < stacks->rows + stacks->row_count;
	     row++)
		fprintf(out, "%zu,%zu,%d,%d,%" PRIu64 ",%" PRIu64 ",\n",
			row->stacks[PF_BEFORE]->number, row->stacks[PF_AFTER]->number, row->fate,
			row->is_completed, row->samples, row->weight);
	fputs("</metadata>\n", out);
}

static void write_ranges(const struct pf_top *top, const struct pf_memo *numbers, FILE *out)
{
	fputs("<metadata id=\"ranges\">", out);
	for (const struct pf_share *share = top->shares; share < top->shares + top->count;
	     share++) {
		const struct numbered *name = pf_memo_find(numbers, PF_KEY(share->name, 0));

		if (name)
			fprintf(out, "%zu,%.3f,%.3f,%.3f,\n", name->number, share->after,
				share->low, share->high);
	}
	fputs("</metadata>\n", out);
}

struct pf_error *pf_flamegraph_write(const struct pf_flamegraph *graph, FILE *out)
{
	struct pf_picture picture;
	struct pf_memo numbers;
	bool ok = pf_picture_init(graph, &picture);

	pf_memo_init(&numbers);
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 "
		"0 %d %zu\">\n"
		"<style>\n%s</style>\n<rect id=\"page\" width=\"100%%\" height=\"100%%\"/>\n",
		PF_PICTURE_WIDTH, pf_picture_height(&picture), PF_PICTURE_WIDTH,
		pf_picture_height(&picture), pf_flamegraph_style);
	pf_picture_write_heading(&picture, out);
	ok = ok && write_names(graph->stacks, &numbers, out);
	if (ok) {
		write_stacks(graph->stacks, &numbers, out);
		write_rows(graph->stacks, out);
		write_ranges(graph->top, &numbers, out);
		/* It hides the frames before a browser has spent any time on them. */
		fprintf(out, "<script><![CDATA[\n%s]]></script>\n", pf_flamegraph_script);
		pf_picture_write_frames(&picture, out);
		fputs("</svg>\n", out);
	}
	pf_memo_deinit(&numbers);
	pf_picture_deinit(&picture);
	return ok ? NULL : pf_error_no_memory();
}
