#include "export/flamegraph.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "report/text.h"

/* In pixels. The script reads the ones that it needs from the root element. */
#define WIDTH 1200
#define MARGIN 16
#define PLOT (WIDTH - 2 * MARGIN)
#define ROW 18
#define BAR 3
#define HEADER 84
#define PANEL_HEADER 40
#define FOOTER 16
#define GLYPH 6.7
#define LABEL_INSET 4
#define NARROWEST 0.1
#define DEEPEST 128
#define SHADES 4

struct panel {
	FILE *out; /* NULL while the depth is being measured */
	enum pf_side side;
	uint64_t total;
	size_t depth;
	size_t bottom;
};

/* A run of neighbouring stacks that have the same names down to some level. */
struct frame {
	const char *name;
	size_t level;
	uint64_t samples;
	uint64_t left; /* these are weights */
	uint64_t width;
	uint64_t fates[PF_FATE_COUNT];
};

static const char *const fate_classes[PF_SIDE_COUNT][PF_FATE_COUNT] = {
	{ "unaffected", "damaged", "short", "broken", "unchecked" },
	{ "unaffected", "repaired", "completed", "broken", "unchecked" },
};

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

static void write_label(FILE *out, const char *name, double width)
{
	char label[PF_SYMBOL_NAME_SIZE];
	size_t fits = width > 2 * LABEL_INSET ? (size_t)((width - 2 * LABEL_INSET) / GLYPH) : 0;

	if (strlen(name) <= fits) {
		pf_text_write(out, name, PF_TEXT_XML);
	} else if (fits >= 3) {
		size_t len = fits - 1;

		while (len && (name[len] & 0xc0) == 0x80)
			len--;
		snprintf(label, sizeof(label), "%.*s\u2026", (int)len, name);
		pf_text_write(out, label, PF_TEXT_XML);
	}
}

static void write_details(const struct panel *panel, const struct frame *frame)
{
	fputs("<title>", panel->out);
	pf_text_write(panel->out, frame->name, PF_TEXT_XML);
	fprintf(panel->out, "\n%" PRIu64 " sample%s (%.2f%%)", frame->samples,
		pf_plural(frame->samples), pf_percent(frame->width, panel->total));
	for (enum pf_fate fate = PF_FATE_REPAIRED; fate < PF_FATE_COUNT; fate++) {
		if (frame->fates[fate])
			fprintf(panel->out, ", %.3g%% of it %s",
				pf_percent(frame->fates[fate], frame->width),
				fate_classes[panel->side][fate]);
	}
	fputs("</title>", panel->out);
}

/* Each frame is a viewport of its own, so that zooming need only move that. */
static void write_frame(const struct panel *panel, const struct frame *frame)
{
	double width = pixels(panel, frame->width);
	double left = 0;

	fprintf(panel->out,
		"<svg class=\"frame\" x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" "
		"data-left=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\" data-level=\"%zu\">",
		MARGIN + pixels(panel, frame->left), panel->bottom - (frame->level + 1) * ROW,
		width, ROW - 1, frame->left, frame->width, frame->level);
	write_details(panel, frame);
	fprintf(panel->out, "<rect class=\"shade%u\" width=\"100%%\" height=\"100%%\"/>",
		shade(frame->name));
	for (enum pf_fate fate = PF_FATE_REPAIRED; fate < PF_FATE_COUNT; fate++) {
		double share = pf_percent(frame->fates[fate], frame->width);

		if (frame->fates[fate])
			fprintf(panel->out,
				"<rect class=\"%s\" x=\"%.2f%%\" y=\"%d\" width=\"%.2f%%\" "
				"height=\"%d\"/>",
				fate_classes[panel->side][fate], left, ROW - 1 - BAR, share, BAR);
		left += share;
	}
	fprintf(panel->out, "<path d=\"M0 0v%d\"/><text x=\"%d\" y=\"%d\">", ROW, LABEL_INSET,
		ROW - BAR - 4);
	write_label(panel->out, frame->name, width);
	fputs("</text></svg>\n", panel->out);
}

/* Visits the frames at `level` of the stacks from `stack` up to `end`, and all above them. */
static void visit(struct panel *panel, const struct pf_named_stack *stack,
		  const struct pf_named_stack *end, size_t level, uint64_t left)
{
	while (stack != end && level < DEEPEST) {
		const struct pf_named_stack *first = stack;
		struct frame frame = { .level = level, .left = left };

		if (stack->depth <= level) {
			left += pf_named_stack_weight(stack, panel->side);
			stack = stack->hh.next;
			continue;
		}
		frame.name = stack->names[level];
		for (; stack != end && stack->names[level] == frame.name; stack = stack->hh.next) {
			frame.width += pf_named_stack_weight(stack, panel->side);
			frame.samples += stack->samples[panel->side];
			for (size_t fate = 0; fate < PF_FATE_COUNT; fate++)
				frame.fates[fate] += stack->weights[panel->side][fate];
		}
		left += frame.width;
		if (pixels(panel, frame.width) < NARROWEST)
			continue;
		panel->depth = PF_MAX(panel->depth, level + 1);
		if (panel->out)
			write_frame(panel, &frame);
		visit(panel, first, stack, level + 1, frame.left);
	}
}

static void write_endings(const uint64_t *endings, uint64_t total, FILE *out)
{
	fprintf(out, "<tspan class=\"aside\" dx=\"12\">%.1f%% of stacks reach their root",
		pf_percent(endings[PF_END_ROOT], total));
	if (pf_percent(endings[PF_END_DUMP], total) >= 1)
		fprintf(out, ", and %.1f%% the end of the dump",
			pf_percent(endings[PF_END_DUMP], total));
	fputs("</tspan>", out);
}

static void write_panel(struct panel *panel, const struct pf_stacks *stacks, size_t top, FILE *out)
{
	fprintf(out, "<g id=\"%s\" class=\"panel\" data-top=\"%zu\">\n",
		panel->side ? "after" : "before", top);
	fprintf(out, "<path class=\"rule\" d=\"M%d %zuh%d\"/>\n", MARGIN, top + 8, PLOT);
	fprintf(out, "<text class=\"heading\" x=\"%d\" y=\"%zu\">%s", MARGIN, top + 30,
		panel->side ? "After" : "Before");
	if (stacks->with_dump)
		write_endings(stacks->ends[panel->side], stacks->with_dump, out);
	fputs("</text>\n", out);
	panel->out = out;
	panel->bottom = top + PANEL_HEADER + panel->depth * ROW;
	visit(panel, stacks->table, NULL, 0, 0);
	fputs("</g>\n", out);
}

/* Each sample has one fate. One that changed it has a colour for before, and one for after. */
static void write_legend(const uint64_t fates[PF_FATE_COUNT], FILE *out)
{
	int x = MARGIN;

	fputs("<g id=\"legend\">\n", out);
	for (enum pf_fate fate = 0; fate < PF_FATE_COUNT; fate++) {
		const char *before = fate_classes[PF_BEFORE][fate];
		const char *after = fate_classes[PF_AFTER][fate];
		bool changes = strcmp(before, after) != 0;
		char label[64];

		if (!fates[fate])
			continue;
		for (enum pf_side side = !changes; side < PF_SIDE_COUNT; side++, x += 14)
			fprintf(out,
				"<rect class=\"%s\" x=\"%d\" y=\"43\" width=\"12\" height=\"12\" "
				"rx=\"2\"/>",
				fate_classes[side][fate], x);

		int len = snprintf(label, sizeof(label), "%" PRIu64 " %s%s%s", fates[fate],
				   changes ? before : "", changes ? ", then " : "", after);

		fprintf(out, "<text class=\"aside\" x=\"%d\" y=\"54\">%s</text>\n", x + 4, label);
		x += 24 + 7 * len;
	}
	fputs("</g>\n", out);
}

static void write_title(const struct pf_stacks *stacks, const struct pf_selection *selection,
			const char *title, FILE *out)
{
	uint64_t samples = 0;

	for (enum pf_fate fate = 0; fate < PF_FATE_COUNT; fate++)
		samples += stacks->fates[fate];
	fprintf(out, "<text id=\"title\" x=\"%d\" y=\"30\">", MARGIN);
	pf_text_write(out, title, PF_TEXT_XML);
	fprintf(out, "<tspan class=\"aside\" dx=\"12\">%" PRIu64 " sample%s%s", samples,
		pf_plural(samples), selection->event ? " of " : "");
	pf_text_write(out, selection->event ? selection->event : "", PF_TEXT_XML);
	fprintf(out, "%s</tspan></text>\n", selection->is_by_period ? ", weighed by period" : "");
}

void pf_flamegraph_write(const struct pf_stacks *stacks, const struct pf_selection *selection,
			 const char *title, FILE *out)
{
	struct panel panels[PF_SIDE_COUNT];
	size_t tops[PF_SIDE_COUNT + 1] = { HEADER };

	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++) {
		panels[side] = (struct panel){ .side = side, .total = stacks->weight };
		visit(&panels[side], stacks->table, NULL, 0, 0);
		tops[side + 1] = tops[side] + PANEL_HEADER + panels[side].depth * ROW + 8;
	}

	size_t height = tops[PF_SIDE_COUNT] + FOOTER;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		"viewBox=\"0 0 %d %zu\" data-weight=\"%" PRIu64 "\" data-margin=\"%d\" "
		"data-plot=\"%d\" data-glyph=\"%g\" data-inset=\"%d\">\n<style>\n%s</style>\n"
		"<rect id=\"page\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, height, WIDTH, height, stacks->weight, MARGIN, PLOT, GLYPH, LABEL_INSET,
		pf_flamegraph_style);
	write_title(stacks, selection, title, out);
	write_legend(stacks->fates, out);
	fprintf(out, "<text id=\"details\" x=\"%d\" y=\"78\"/>\n", MARGIN);
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++)
		write_panel(&panels[side], stacks, tops[side], out);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", pf_flamegraph_script);
}
