#include "export/picture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/text.h"

/* In pixels. */
#define MARGIN 16
#define PLOT (PF_PICTURE_WIDTH - 2 * MARGIN)
#define ROW 18
#define BAR 3
#define HEADER 64
#define PANEL_HEADER 40
#define FOOTER 32
#define GLYPH 6.7
#define LABEL_INSET 4
#define NARROWEST 3
#define DEEPEST 40
#define SHADES 4
#define LONGEST_TITLE 90

struct sums {
	uint64_t samples;
	uint64_t weight;
	uint64_t fates[PF_FATE_COUNT];
};

struct pf_picture_stack {
	const struct pf_named_stack *named;
	struct sums sums;
};

struct panel {
	FILE *out; /* NULL while the levels are being counted */
	uint64_t total;
	size_t levels;
	size_t top;
};

/* Each is a class of the style sheet too. */
static const char *const fate_names[PF_FATE_COUNT] = { "unjudged", "consistent", "repaired",
						       "guessed",  "broken",	 "unchecked" };

static double pixels(const struct panel *panel, uint64_t weight)
{
	return PLOT * pf_percent(weight, panel->total) / 100;
}

static unsigned shade(const char *name)
{
	unsigned hash = 0;

	for (; *name; name++)
		hash = (hash * 31 + (unsigned char)*name) % 65521;
	return hash % SHADES;
}

/* What follows the last "::" outside a template's arguments. */
static const char *own_name(const char *name)
{
	const char *own = name;

	for (int depth = 0; *name; name++) {
		depth += (*name == '<') - (*name == '>');
		if (!depth && name[0] == ':' && name[1] == ':')
			own = name + 2;
	}
	return own;
}

static void write_shortened(FILE *out, const char *text, size_t fits)
{
	char shortened[PLOT];
	size_t len = fits - 1;

	if (strlen(text) > fits)
		text = own_name(text);
	if (strlen(text) > fits) {
		while (len && (text[len] & 0xc0) == 0x80)
			len--;
		snprintf(shortened, sizeof(shortened), "%.*s\u2026", (int)len, text);
		text = shortened;
	}
	pf_text_write(out, text, PF_TEXT_XML);
}

static void write_frame(const struct panel *panel, const char *name, size_t level, uint64_t left,
			const struct sums *sums)
{
	double x = MARGIN + pixels(panel, left);
	double width = pixels(panel, sums->weight);
	size_t y = panel->top + level * ROW;

	fprintf(panel->out,
		"<rect class=\"shade%u\" x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\"><title>",
		shade(name), x, y, width - 1, ROW - 1);
	write_shortened(panel->out, name, LONGEST_TITLE);
	fprintf(panel->out, "\n%" PRIu64 " sample%s (%.2f%%)</title></rect>", sums->samples,
		pf_plural(sums->samples), pf_percent(sums->weight, panel->total));
	if (width > 2 * LABEL_INSET + 3 * GLYPH) {
		fprintf(panel->out, "<text x=\"%.1f\" y=\"%zu\">", x + LABEL_INSET,
			y + ROW - BAR - 4);
		write_shortened(panel->out, name, (size_t)((width - 2 * LABEL_INSET) / GLYPH));
		fputs("</text>", panel->out);
	}
	for (enum pf_fate fate = PF_FATE_REPAIRED; fate < PF_FATE_COUNT; fate++) {
		double bar = (width - 1) * pf_percent(sums->fates[fate], sums->weight) / 100;

		if (bar >= 1)
			fprintf(panel->out, "<path class=\"%s\" d=\"M%.1f %zuh%.1fv%dh-%.1f\"/>",
				fate_names[fate], x, y + ROW - 1 - BAR, bar, BAR, bar);
		x += bar;
	}
	fputc('\n', panel->out);
}

/* Visits the frames at `level` of the stacks from `stack` up to `end`, and all below them. */
static void visit(struct panel *panel, const struct pf_picture_stack *stack,
		  const struct pf_picture_stack *end, size_t level, uint64_t left)
{
	if (stack != end && stack->named->depth == level)
		left += stack++->sums.weight;
	while (stack != end && level < DEEPEST) {
		const struct pf_picture_stack *first = stack;
		const char *name = stack->named->names[level];
		struct sums sums = { 0 };

		for (; stack != end && stack->named->names[level] == name; stack++) {
			sums.samples += stack->sums.samples;
			sums.weight += stack->sums.weight;
			for (size_t fate = 0; fate < PF_FATE_COUNT; fate++)
				sums.fates[fate] += stack->sums.fates[fate];
		}
		if (pixels(panel, sums.weight) >= NARROWEST) {
			panel->levels = PF_MAX(panel->levels, level + 1);
			if (panel->out)
				write_frame(panel, name, level, left, &sums);
			visit(panel, first, stack, level + 1, left);
		}
		left += sums.weight;
	}
}

static size_t draw(const struct pf_picture *picture, enum pf_side side, size_t top, FILE *out)
{
	struct panel panel = { out, picture->graph->stacks->weight, .top = top };

	visit(&panel, picture->stacks[side], picture->stacks[side] + picture->stack_count, 0, 0);
	return panel.levels;
}

bool pf_picture_init(const struct pf_flamegraph *graph, struct pf_picture *ret)
{
	const struct pf_stacks *stacks = graph->stacks;

	*ret = (struct pf_picture){ graph, .stack_count = HASH_COUNT(stacks->table) };
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++) {
		struct pf_picture_stack *own = ret->stacks[side] =
			calloc(ret->stack_count + 1, sizeof(*own));

		if (!own)
			return false;
		for (const struct pf_named_stack *stack = stacks->table; stack;
		     stack = stack->hh.next)
			own[stack->number].named = stack;
		for (const struct pf_named_row *row = stacks->rows;
		     row < stacks->rows + stacks->row_count; row++) {
			struct sums *sums = &own[row->stacks[side]->number].sums;

			sums->samples += row->samples;
			sums->weight += row->weight;
			sums->fates[row->fate] += row->weight;
		}
		ret->levels[side] = draw(ret, side, 0, NULL);
	}
	return true;
}

void pf_picture_deinit(struct pf_picture *picture)
{
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++)
		free(picture->stacks[side]);
}

static size_t top_of(const struct pf_picture *picture, enum pf_side side)
{
	return side == PF_BEFORE ? HEADER
				 : top_of(picture, side - 1) + PANEL_HEADER +
					   picture->levels[side - 1] * ROW + 8;
}

size_t pf_picture_height(const struct pf_picture *picture)
{
	return top_of(picture, PF_SIDE_COUNT) + FOOTER;
}

static void write_legend_entry(const char *name, uint64_t count, int *x, FILE *out)
{
	if (!count)
		return;
	fprintf(out,
		"<rect class=\"%s\" x=\"%d\" y=\"43\" width=\"12\" height=\"12\" rx=\"2\"/><text "
		"class=\"aside\" x=\"%d\" y=\"54\">",
		name, *x, *x + 16);
	*x += 32 + 7 * fprintf(out, "%" PRIu64 " %s", count,
			       name == fate_names[PF_FATE_NOT_JUDGED] ? "not judged" : name);
	fputs("</text>\n", out);
}

static void write_side(const struct pf_picture *picture, enum pf_side side, FILE *out)
{
	const struct pf_selection *selection = picture->graph->selection;
	struct pf_sample_counts counts = { 0 };
	size_t top = top_of(picture, side);

	for (uint32_t i = 0; i < selection->report->event_count; i++)
		if (pf_selection_has(selection, i))
			pf_sample_counts_merge(&counts, &selection->report->merged.events[i]);
	fprintf(out,
		"<path class=\"rule\" d=\"M%d %zuh%d\"/><text class=\"heading\" x=\"%d\" "
		"y=\"%zu\">%s<tspan class=\"aside\" dx=\"12\">",
		MARGIN, top + 8, PLOT, MARGIN, top + 30, side == PF_AFTER ? "After" : "Before");
	if (counts.precise)
		fprintf(out, "%.1f%% of stacks expected right",
			pf_sample_counts_expected_right(&counts, side));
	fputs("</tspan></text>\n", out);
}

void pf_picture_write_heading(const struct pf_picture *picture, FILE *out)
{
	const struct pf_selection *selection = picture->graph->selection;
	const struct pf_stacks *stacks = picture->graph->stacks;
	struct sums counts = { 0 };
	uint64_t completed = 0;
	int x = MARGIN;

	for (const struct pf_named_row *row = stacks->rows; row < stacks->rows + stacks->row_count;
	     row++) {
		counts.samples += row->samples;
		counts.fates[row->fate] += row->samples;
		completed += row->is_completed ? row->samples : 0;
	}
	fprintf(out, "<text id=\"title\" x=\"%d\" y=\"30\"><tspan>", MARGIN);
	write_shortened(out, picture->graph->title, LONGEST_TITLE * 2 / 3);
	fprintf(out, "</tspan><tspan class=\"aside\" dx=\"12\">%" PRIu64 " sample%s%s",
		counts.samples, pf_plural(counts.samples), selection->event ? " of " : "");
	if (selection->event) {
		/* On a hybrid CPU, the samples of both kinds of core. */
		const char *name = selection->event;
		size_t len = selection->is_exact ? strlen(name) : pf_event_stem(name, &name);
		char stem[LONGEST_TITLE];

		snprintf(stem, sizeof(stem), "%.*s", (int)PF_MIN(len, sizeof(stem)), name);
		pf_text_write(out, stem, PF_TEXT_XML);
	}
	fprintf(out, "%s</tspan></text>\n<g id=\"legend\">\n",
		selection->is_by_period ? ", weighed by period" : "");
	for (enum pf_fate fate = PF_FATE_CONSISTENT; fate <= PF_FATE_COUNT; fate++)
		write_legend_entry(fate_names[fate % PF_FATE_COUNT],
				   counts.fates[fate % PF_FATE_COUNT], &x, out);
	write_legend_entry("completed", completed, &x, out);
	fputs("</g>\n", out);
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++)
		write_side(picture, side, out);
}

void pf_picture_write_frames(const struct pf_picture *picture, FILE *out)
{
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++) {
		fprintf(out, "<g id=\"%s\" class=\"frames\">\n",
			side == PF_AFTER ? "after" : "before");
		draw(picture, side, top_of(picture, side) + PANEL_HEADER, out);
		fputs("</g>\n", out);
	}
	fprintf(out,
		"<text class=\"aside\" x=\"%d\" y=\"%zu\">This picture leaves out frames under "
		"%.2f%% or below level %d. Opened in a browser, the "
		"file shows them all.</text>\n",
		MARGIN, pf_picture_height(picture) - 12, 100.0 * NARROWEST / PLOT, DEEPEST);
}
