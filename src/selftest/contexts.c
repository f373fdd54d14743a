#include "selftest/contexts.h"

#include <string.h>

#include "code/symbols.h"

static const char plain_program[] = {
#include "src/workload/plain.inc"
};

static const char framed_program[] = {
#include "src/workload/framed.inc"
};

struct lister {
	struct pf_contexts *contexts;
	struct pf_symbols *symbols;
	bool is_full;
};

static void add_calls(struct lister *lister, const struct pf_context_node *context,
		      struct pf_function *function);

static void add_calls_of_named(struct lister *lister, const struct pf_context_node *context,
			       const char *prefix)
{
	struct pf_object *program = lister->contexts->program;
	size_t count = 0;
	struct pf_function *functions = pf_object_functions(program, &count);
	struct pf_symbol symbol;

	for (size_t i = 0; i < count; i++)
		if (pf_symbols_find(lister->symbols, program, functions[i].start, &symbol) &&
		    strncmp(symbol.name, prefix, strlen(prefix)) == 0)
			add_calls(lister, context, &functions[i]);
}

static unsigned times_on_stack(const struct pf_context_node *context,
			       const struct pf_function *function)
{
	unsigned count = 1;

	for (; context->call; context = context->parent)
		count += context->call->function == function;
	return count;
}

static void add_calls(struct lister *lister, const struct pf_context_node *context,
		      struct pf_function *function)
{
	struct pf_contexts *contexts = lister->contexts;
	const struct pf_summary *summary = pf_function_summary(function);

	for (uint32_t i = 0; i < summary->call_count && !lister->is_full; i++) {
		const struct pf_call *call = &summary->calls[i];
		struct pf_function *callee =
			call->target.kind == PF_TARGET_DIRECT
				? pf_function_at(contexts->program, call->target.vaddr)
				: NULL;

		if (callee == function && times_on_stack(context, function) == PF_MAX_RECURSION)
			continue;

		struct pf_context_node *child = &contexts->items[contexts->count++];

		lister->is_full = contexts->count == PF_MAX_COPIES;
		*child = (struct pf_context_node){ context, call,
						   context->slot - (uint64_t)call->state.depth };
		if (callee)
			add_calls(lister, child, callee);
		else
			add_calls_of_named(lister, child, "method_");
	}
	for (uint32_t i = 0; i < summary->departure_count; i++) {
		struct pf_function *next =
			pf_function_at(contexts->program, summary->departures[i].target.vaddr);

		if (next && next != function)
			add_calls(lister, context, next);
	}
}

struct pf_error *pf_contexts_init(bool has_frame_pointers, struct pf_contexts *ret)
{
	struct lister lister = { .contexts = ret };

	*ret = (struct pf_contexts){ .count = 1, .items[0].slot = PF_STACK_TOP };

	/* Each array ends with a 0 that is not the file's. */
	struct pf_error *err = pf_object_from_memory(
		has_frame_pointers ? framed_program : plain_program,
		(has_frame_pointers ? sizeof(framed_program) : sizeof(plain_program)) - 1,
		&ret->program);

	if (!err)
		err = pf_symbols_create(&lister.symbols);
	if (!err)
		add_calls_of_named(&lister, ret->items, "pf_root");
	pf_symbols_destroy(lister.symbols);
	if (!err && (lister.is_full || ret->count == 1))
		err = pf_error_new(PF_ERR_LIMIT, "was compiled so that its calls cannot be listed");
	return pf_error_in(err, PF_WORKLOAD);
}

void pf_contexts_deinit(struct pf_contexts *contexts)
{
	if (contexts->program)
		pf_object_destroy(contexts->program);
}

void pf_contexts_write_program(const struct pf_contexts *contexts, FILE *out)
{
	size_t size = 0;
	const uint8_t *image = pf_object_image(contexts->program, &size);

	fwrite(image, 1, size, out);
}

void pf_contexts_write_redirections(const struct pf_contexts *contexts, FILE *out)
{
	for (size_t i = 1; i < contexts->count; i++) {
		const struct pf_context_node *context = &contexts->items[i];
		const struct pf_redirection redirection = {
			(uint32_t)(context->parent - contexts->items),
			(uint32_t)pf_call_return_vaddr(context->call),
			context->call->target.kind != PF_TARGET_DIRECT,
		};

		fwrite(&redirection, sizeof(redirection), 1, out);
	}
}
