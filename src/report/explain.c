#include "report/explain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "report/location.h"
#include "report/results.h"
#include "report/text.h"
#include "unwind/libunwind_check.h"

/* Less likely hypotheses would print as 0.000. */
#define LEAST_PROBABILITY 0.0005
/* Of a hypothesis, beyond the frames that tell it from the others. */
#define CONTEXT_FRAMES 2
#define LEAST_WIDTH 60
#define INDENT "         "

struct page {
	FILE *out;
	struct pf_symbols *symbols;
	const struct pf_sample_result *sample;
	size_t width;
};

static void print_frame(const struct page *page, size_t number, uint64_t pc, bool is_return)
{
	const struct pf_region *region = pf_space_find(page->sample->space, pc - is_return);
	char location[PF_LOCATION_SIZE];

	pf_print_line(page->out, "  #%-3zu %#14" PRIx64 "  %s", number, pc,
		      pf_location_text(page->symbols, region, pc, is_return, location));
}

static void print_instruction(const struct page *page)
{
	uint64_t ip = page->sample->ip;
	const struct pf_region *region = pf_space_find(page->sample->space, ip);
	char text[PF_LOCATION_SIZE];

	pf_print_line(page->out, "Sampled IP:   %#" PRIx64 "  %s", ip,
		      page->sample->in_kernel
			      ? "[kernel]"
			      : pf_location_text(page->symbols, region, ip, false, text));
	if (!region || !region->object)
		return;
	uint64_t vaddr = ip - region->bias;
	bool known = pf_object_describe_instruction(region->object, vaddr, text, sizeof(text));
	pf_print_line(page->out, "Instruction:  %s", known ? text : "does not decode");
	known = pf_object_describe_cfi(region->object, vaddr, text, sizeof(text));
	pf_print_line(page->out, "CFI rule:     %s", known ? text : "none");
}

static void print_verdict(const struct page *page)
{
	const struct pf_judgement *judgement = page->sample->judgement;

	if (!judgement) {
		pf_print_line(
			page->out, "Verdict:      none: %s",
			page->sample->in_kernel
				? "in a kernel-mode sample the user registers are not late"
				: "only precise x86-64 samples with a stack dump can be late");
		return;
	}
	enum pf_verdict verdict = pf_reason_verdict(judgement->reason);
	pf_print_line(page->out, "Verdict:      %s (%s): %s", pf_verdict_name(verdict),
		      pf_reason_name(judgement->reason), pf_reason_meaning(judgement->reason));
	if (judgement->inferred)
		pf_print_line(page->out, "Confidence:   %.3f, inferred", judgement->confidence);
	else if (verdict == PF_REPAIRED)
		pf_print_line(page->out, "Confidence:   1, deduced");
	if (judgement->reason == PF_REASON_MISSING_OBJECT && judgement->missing)
		pf_print_line(page->out, "Needs:        %s; give --symfs or --buildid-dir",
			      pf_binary_info(judgement->missing)->path);
	if (judgement->reason == PF_REASON_DUMP_TOO_SMALL)
		pf_print_line(page->out,
			      "Needs:        a dump of %" PRIu64 " bytes for one more frame",
			      judgement->dump_wanted);
}

static void print_registers(const struct page *page)
{
	static const enum pf_reg order[] = { PF_RIP, PF_RSP, PF_RBP, PF_RBX, PF_R12, PF_R13,
					     PF_R14, PF_R15, PF_RAX, PF_RCX, PF_RDX, PF_RSI,
					     PF_RDI, PF_R8,  PF_R9,  PF_R10, PF_R11 };
	const struct pf_capture *before = page->sample->before;
	const struct pf_capture *after = page->sample->after ? page->sample->after : before;

	fputs("\nRegisters:\n", page->out);
	for (size_t i = 0; i < PF_REG_COUNT; i++) {
		enum pf_reg reg = order[i];
		uint64_t old = before->regs.value[reg];
		uint64_t new = after->regs.value[reg];

		if (!(before->regs.known & PF_REG_BIT(reg)))
			continue;
		if (old != new)
			pf_print_line(page->out, "  %-4s %#14" PRIx64 " -> %#" PRIx64,
				      pf_reg_name(reg), old, new);
		else if (reg == PF_RIP || reg == PF_RSP || reg == PF_RBP)
			pf_print_line(page->out, "  %-4s %#14" PRIx64, pf_reg_name(reg), old);
	}
	if (before->dump_len != after->dump_len)
		pf_print_line(page->out, "  dump %14" PRIu32 " -> %" PRIu32 " bytes",
			      before->dump_len, after->dump_len);
	else
		pf_print_line(page->out, "  dump %14" PRIu32 " bytes", before->dump_len);
}

static void print_stack(const struct page *page, const char *title,
			const struct pf_capture *capture)
{
	static const char *const endings[] = {
		[PF_END_ROOT] = "reaches the root",
		[PF_END_DUMP] = "the dump ends here",
		[PF_END_MISSING] = "stops: that binary is not available",
		[PF_END_NO_CFI] = "stops: that code has no CFI",
		[PF_END_REGISTER] = "stops: the CFI needs a register that the sample does not hold",
		[PF_END_ELSEWHERE] = "stops: the caller is on another stack",
		[PF_END_BROKEN] = "stops: the next return address is not in code",
	};
	struct pf_backtrace trace;

	pf_unwind(page->sample->space, capture, &trace);
	fprintf(page->out, "\n%s:\n", title);
	for (size_t i = 0; i < trace.count; i++)
		print_frame(page, i, trace.frames[i].pc, trace.frames[i].is_return);

	bool is_cut = capture == page->sample->after && page->sample->judgement->stack.is_cut;
	enum pf_unwind_end end =
		pf_backtrace_outruns_dump(page->sample->space, &trace) ? PF_END_DUMP : trace.end;

	pf_print_line(page->out, "  (%s)", is_cut ? "cut here" : endings[end]);
}

static struct pf_error *print_libunwind_stack(const struct page *page,
					      const struct pf_capture *capture)
{
	static const char *const endings[] = {
		[PF_CHECK_ROOT] = "reaches the root",
		[PF_CHECK_DUMP] = "the dump ends here",
		[PF_CHECK_UNREADABLE] = "stops: libunwind finds no CFI for that code",
		[PF_CHECK_BROKEN] = "stops: libunwind finds no caller",
	};
	struct pf_checked_stack stack;
	struct pf_checker *checker;
	struct pf_error *err = pf_checker_create(&checker);

	if (err)
		return err;
	pf_checker_unwind(checker, page->sample->space, capture, &stack);
	pf_checker_destroy(checker);
	fputs("\nStack that libunwind finds in the output:\n", page->out);
	for (size_t i = 0; i < stack.count; i++)
		print_frame(page, i, stack.pcs[i], i > 0);
	pf_print_line(page->out, "  (%s)", endings[stack.end]);
	return NULL;
}

static size_t frames_worth_showing(const struct pf_hypotheses *all,
				   const struct pf_weighed_stack *one)
{
	size_t telling = one->lost + 1;

	for (const struct pf_weighed_stack *other = all->items; other < all->items + all->count;
	     other++) {
		size_t same = 0;

		while (other != one && same < one->count && same < other->count &&
		       one->pcs[same] == other->pcs[same])
			same++;
		telling = PF_MAX(telling, same + 1);
	}
	return PF_MIN(telling + CONTEXT_FRAMES, one->count);
}

/* Breaks the line before what does not fit, and shortens what fits on none. */
static void print_word(const struct page *page, const char *separator, const char *text,
		       size_t *column)
{
	char *word = pf_text_escape(text, PF_TEXT_PLAIN);
	size_t room = page->width - strlen(INDENT " <- ");
	size_t len = word ? strlen(word) : 0;
	size_t shown = len > room ? room - strlen("...") : len;

	/* A character's later bytes start with the bits 10. */
	while (shown < len && (word[shown] & 0xc0) == 0x80)
		shown--;
	if (*column + strlen(separator) + PF_MIN(len, room) > page->width) {
		fputs("\n" INDENT, page->out);
		*column = strlen(INDENT);
		separator += strspn(separator, " ");
	}
	fprintf(page->out, "%s%.*s%s", separator, (int)shown, word ? word : "",
		shown < len ? "..." : "");
	*column += strlen(separator) + PF_MIN(len, room);
	free(word);
}

static void print_terms(const struct page *page, const struct pf_weighed_stack *hypothesis)
{
	size_t column = strlen(INDENT);
	char text[64];

	fputs("\n" INDENT, page->out);
	for (enum pf_term_of_score term = 0; term < PF_TERM_COUNT; term++) {
		snprintf(text, sizeof(text), "%s %+.1f", pf_term_name(term),
			 hypothesis->terms[term]);
		print_word(page, term ? "  " : "", text, &column);
	}
	fputc('\n', page->out);
}

static void print_hypothesis(const struct page *page, const struct pf_weighed_stack *hypothesis)
{
	size_t shown = frames_worth_showing(page->sample->hypotheses, hypothesis);
	size_t column = strlen(INDENT);
	char lost[64];

	if (hypothesis->probability < LEAST_PROBABILITY)
		return;
	fprintf(page->out, "  %.3f  ", hypothesis->probability);
	for (size_t i = 0; i < shown; i++) {
		uint64_t pc = hypothesis->pcs[i] - (i > 0);
		const struct pf_region *region = pf_space_find(page->sample->space, pc);
		char location[PF_LOCATION_SIZE];
		struct pf_symbol symbol;

		if (!region || !region->object ||
		    !pf_symbols_find(page->symbols, region->object, pc - region->bias, &symbol))
			symbol.name = pf_location_text(page->symbols, region, hypothesis->pcs[i],
						       i > 0, location);
		print_word(page, i ? " <- " : "", symbol.name, &column);
	}
	if (shown < hypothesis->count || shown == PF_HYPOTHESIS_FRAMES)
		print_word(page, " <- ", "...", &column);
	snprintf(lost, sizeof(lost), "(%zu frame%s returned during the skid)", hypothesis->lost,
		 pf_plural(hypothesis->lost));
	if (hypothesis->lost)
		print_word(page, "  ", lost, &column);
	print_terms(page, hypothesis);
}

static const char *title_after(const struct pf_judgement *judgement)
{
	if (judgement->mark == PF_MARK_REPAIRED)
		return "Stack after the repair";
	return judgement->stack.is_cut ? "Stack after cutting it to what is certain"
				       : "Stack after writing the best guess";
}

static void print_chain(const struct page *page, const char *title,
			const struct pf_chain_part *chain)
{
	if (chain->count)
		fprintf(page->out, "\n%s:\n", title);
	for (size_t i = 0; i < chain->count; i++)
		print_frame(page, i, pf_load_u64(chain->entries + i * PF_WORD), i > 0);
}

static void print_completion(const struct page *page)
{
	const struct pf_completion *completion = &page->sample->completion;
	const struct pf_backtrace *written = page->sample->written;

	fprintf(page->out,
		"\nFrames past the dump: %zu joined from other samples, %zu inferred from the code "
		"(probability %.3f):\n",
		completion->joined, completion->inferred, completion->chance);
	for (size_t i = written->count - pf_sample_added_frames(page->sample); i < written->count;
	     i++)
		print_frame(page, i, written->frames[i].pc, true);
	fprintf(page->out, "  (%s)\n",
		written->end == PF_END_ROOT ? "reaches the root"
					    : "no further caller is likely enough");
}

static struct pf_error *print_sample(const struct page *page, bool verify)
{
	const struct pf_sample_result *sample = page->sample;
	const struct pf_hypotheses *hypotheses = sample->hypotheses;
	bool is_changed = sample->judgement && (sample->after || sample->chains[PF_AFTER].count);
	const char *title = is_changed ? "Stack before, as recorded" : "Stack, unchanged";
	bool unwinds = pf_sample_can_unwind(sample, sample->before);

	if (sample->space)
		print_instruction(page);
	print_verdict(page);
	if (unwinds) {
		print_registers(page);
		print_stack(page, title, sample->before);
	} else if (sample->space && sample->judgement) {
		print_chain(page, title, &sample->chains[PF_BEFORE]);
	}
	if (is_changed && unwinds)
		print_stack(page, title_after(sample->judgement), sample->after);
	else if (is_changed)
		print_chain(page, title_after(sample->judgement), &sample->chains[PF_AFTER]);
	if (pf_sample_added_frames(sample))
		print_completion(page);
	if (sample->judgement && hypotheses && hypotheses->count) {
		fputs("\nHypotheses, by probability, with the log of each term:\n", page->out);
		for (size_t i = 0; i < hypotheses->count; i++)
			print_hypothesis(page, &hypotheses->items[i]);
	}
	return verify && unwinds
		       ? print_libunwind_stack(page, sample->after ? sample->after : sample->before)
		       : NULL;
}

void pf_explanations_deinit(struct pf_explanations *explanations)
{
	for (size_t i = 0; i < explanations->count; i++)
		free(explanations->items[i].text);
}

static void keep(struct pf_explanations *explanations, struct pf_explanation item)
{
	for (size_t i = 0; i < explanations->count; i++) {
		struct pf_explanation kept = explanations->items[i];

		if (pf_sample_id_compare(&item.id, &kept.id) < 0) {
			explanations->items[i] = item;
			item = kept;
		}
	}
	if (explanations->count < PF_EXPLANATIONS_KEPT)
		explanations->items[explanations->count++] = item;
	else
		free(item.text);
}

struct pf_error *pf_explanations_add(struct pf_explanations *explanations,
				     const struct pf_report_options *options,
				     const struct pf_sample_result *sample)
{
	struct pf_explanation item = { .id = sample->id, .event = sample->event };
	size_t len;
	struct page page = { open_memstream(&item.text, &len), options->symbols, sample,
			     PF_MAX(options->width, LEAST_WIDTH) };

	if (!page.out)
		return pf_error_no_memory();
	struct pf_error *err = print_sample(&page, options->verify);
	if (fclose(page.out) != 0 && !err)
		err = pf_error_no_memory();
	if (err) {
		free(item.text);
		return err;
	}
	explanations->matches++;
	keep(explanations, item);
	return NULL;
}

void pf_explanations_merge(struct pf_explanations *explanations, struct pf_explanations *other)
{
	explanations->matches += other->matches;
	for (size_t i = 0; i < other->count; i++)
		keep(explanations, other->items[i]);
	other->count = 0;
}

void pf_report_print_explanations(const struct pf_report *report, FILE *out)
{
	const struct pf_explanations *explanations = &report->merged.explanations;

	for (size_t i = 0; i < explanations->count; i++) {
		const struct pf_explanation *item = &explanations->items[i];
		const struct pf_event_report *event = &report->events[item->event];
		char selector[PF_SELECTOR_SIZE];
		char skid[PF_SKID_TEXT_SIZE];

		fputs(i ? "\n" : "", out);
		pf_print_line(out, "Sample:       %s, pid %" PRIu32 ", at offset %#" PRIx64,
			      pf_selector_text(&item->id, selector), item->id.pid, item->id.offset);
		pf_print_line(out, "Event:        %s: %s", event->name, pf_skid_text(event, skid));
		fputs(item->text, out);
	}
	if (explanations->matches > explanations->count)
		fprintf(out,
			"\n%" PRIu64 " more match: give the time as perf script --ns prints it.\n",
			explanations->matches - explanations->count);
}
