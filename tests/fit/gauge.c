/*
 * gauge RECORDING: how well given parameters explain the true stacks of a simulated recording.
 *
 * Each line of input is a verb and the floats of a struct pf_parameters; each verb prints a line.
 *   learn     takes the lesson with them, and prints the loss: minus the log likelihood
 *   vary      keeps the last lesson, and prints the loss
 *   describe  takes the lesson, and prints for each sample how it fares and its features
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "learn/learner.h"
#include "report/outcome.h"
#include "run/registers.h"
#include "run/scan.h"
#include "search/confidence.h"
#include "truth.h"

/* One hopeless sample must not outweigh a thousand others. */
#define LEAST_LIKELIHOOD 0.002
/* Of samples that are this sure at first, few are looked at again, and each stands for more. */
#define EASY 0.995
#define EASY_STRIDE 8

struct gauge {
	struct pf_session session;
	struct pf_view *view;
	const struct pf_specimen **specimens;
	size_t count;
	unsigned *weights; /* of each, once a first loss has been found */
	bool has_weights;
	struct truths truths;
	struct pf_parameters parameters;
	struct pf_learner learner;
	struct pf_inquiry *inquiry;
	struct pf_observation observation;
};

static void check(struct pf_error *err)
{
	if (!err)
		return;
	pf_print_error(err, stderr);
	exit(2);
}

static void open_sample(struct gauge *g, size_t index)
{
	const struct pf_specimen *specimen = g->specimens[index];

	pf_model_release(&g->inquiry->model);
	pf_registers_observe(&specimen->record, &specimen->sample,
			     g->session.classes[0].traits.source, &g->observation);
	check(pf_view_get(g->view, specimen->sample.pid, specimen->record.when,
			  &g->observation.space));
	if (!pf_learner_open(&g->learner, &g->observation, g->inquiry))
		check(pf_error_no_memory());
}

static void learn(struct gauge *g)
{
	if (g->inquiry)
		pf_learner_deinit(&g->learner);
	pf_inquiry_destroy(g->inquiry);
	g->inquiry = pf_inquiry_create();
	pf_learner_init(&g->learner, &g->parameters, true);
	check(g->inquiry ? pf_learner_add_event(&g->learner, &g->session.classes[0].traits)
			 : pf_error_no_memory());
	pf_learner_begin_lesson(&g->learner);
	do {
		for (size_t i = 0; i < g->count; i++) {
			open_sample(g, i);
			check(pf_learner_study(&g->learner, g->inquiry));
		}
		pf_model_release(&g->inquiry->model);
	} while (pf_learner_end_round(&g->learner));
}

/* The sample's truth, if it has one and is inferred. */
static const struct truth *infer(struct gauge *g, size_t index)
{
	const struct truth *truth = truths_find(&g->truths, g->specimens[index]->sample.time);

	open_sample(g, index);
	return truth && truth->count && pf_study_posterior(g->inquiry, true) ? truth : NULL;
}

static double true_weight(const struct gauge *g, const struct truth *truth)
{
	const struct pf_candidates *found = &g->inquiry->posterior.candidates;
	double weight = 0;

	for (size_t i = 0; i < found->count; i++)
		weight += is_true(truth, &g->inquiry->query, &found->items[i].stack)
				  ? found->items[i].weight
				  : 0;
	return weight;
}

/* Of the true stack; or, if that was not proposed, of its being none of those that were. */
static double likelihood(const struct gauge *g, const struct truth *truth)
{
	const struct pf_posterior *posterior = &g->inquiry->posterior;
	double weight = true_weight(g, truth);
	double none = 1;

	if (weight > 0)
		return weight * posterior->classes[0].probability / posterior->classes[0].weight;
	for (size_t i = 0; i < posterior->count; i++)
		none -= posterior->classes[i].probability;
	return posterior->count ? PF_MAX(none, 0) : 0;
}

static void print_loss(struct gauge *g)
{
	double loss = 0;

	pf_derived_clear(&g->learner.derived);
	for (size_t i = 0; i < g->count; i++) {
		const struct truth *truth = !g->has_weights || g->weights[i] ? infer(g, i) : NULL;
		double chance = truth ? likelihood(g, truth) : 1;

		if (!g->has_weights && truth)
			g->weights[i] = chance < EASY ? 1 : EASY_STRIDE * (i % EASY_STRIDE == 0);
		loss -= g->weights[i] * log((chance + LEAST_LIKELIHOOD) / (1 + LEAST_LIKELIHOOD));
	}
	g->has_weights = true;
	printf("%.4f\n", loss);
}

static const char *fate_of(struct gauge *g, const struct truth *truth)
{
	const struct pf_posterior *posterior = &g->inquiry->posterior;
	const struct pf_candidate *best = posterior->count ? posterior->classes[0].likeliest : NULL;
	enum pf_term_of_score worst = 0;
	struct pf_score score;

	if (best && is_true(truth, &g->inquiry->query, &best->stack))
		return "right";

	float sum = score_truth(truth, g->inquiry, &score);

	if (sum == -INFINITY)
		return "unanchored";
	if (!best || (true_weight(g, truth) == 0 && sum > logf(best->weight)))
		return "unproposed";
	for (enum pf_term_of_score term = 0; term < PF_TERM_COUNT; term++)
		if (score.terms[term] - best->score.terms[term] <
		    score.terms[worst] - best->score.terms[worst])
			worst = term;
	return pf_term_name(worst);
}

static void describe(struct gauge *g)
{
	for (size_t i = 0; i < g->count; i++) {
		const struct truth *truth = infer(g, i);
		const struct pf_inquiry *inquiry = g->inquiry;
		float features[PF_FEATURES_OF_BEST];

		if (!truth)
			continue;
		printf("%s,%d", fate_of(g, truth), true_weight(g, truth) > 0);
		if (pf_features_of_best(&inquiry->model, &inquiry->query, &inquiry->posterior,
					features))
			for (size_t at = 0; at < PF_FEATURES_OF_BEST; at++)
				printf(",%.2f", features[at]);
		putchar(' ');
	}
	putchar('\n');
}

static void obey(struct gauge *g, char *line)
{
	float values[sizeof(g->parameters) / sizeof(float)];
	const char *verb = strsep(&line, " ");

	for (size_t i = 0; i < PF_ARRAY_SIZE(values); i++) {
		const char *start = line;

		values[i] = line ? strtof(line, &line) : 0;
		if (line == start)
			check(pf_error_new(PF_ERR_USAGE, "a line needs %zu numbers",
					   PF_ARRAY_SIZE(values)));
	}
	memcpy(&g->parameters, values, sizeof(values));
	if (strcmp(verb, "vary") != 0 || !g->inquiry)
		learn(g);
	if (strcmp(verb, "describe") == 0)
		describe(g);
	else
		print_loss(g);
	pf_model_release(&g->inquiry->model);
}

int main(int argc, char **argv)
{
	static struct gauge g;
	static struct pf_lesson lesson = { .session = &g.session, .holds_stacks = true };
	const char *const caches[] = { ".debug", NULL };
	const struct pf_run_options options = { .input = argv[argc - 1], .jobs = 1 };
	struct pf_binaries *binaries;
	struct pf_finder *finder;
	struct pf_report *report;
	char *line = NULL;
	size_t room = 0;

	check(pf_finder_create(&(struct pf_finder_options){ .cache_dirs = caches }, &finder));
	check(pf_binaries_create(finder, &binaries));
	check(pf_report_create(&(struct pf_report_options){ 0 }, binaries, &report));
	check(pf_session_init(&g.session, &options, binaries, report));
	check(pf_scan_for_lesson(&lesson));
	check(pf_reservoir_list(&lesson.reservoir, &g.specimens, &g.count));
	check(pf_view_create(g.session.spaces, &g.view));
	g.weights = calloc(g.count + 1, sizeof(*g.weights));
	if (!g.weights || asprintf(&line, "%s.truth", options.input) < 0)
		check(pf_error_no_memory());
	check(truths_read(line, &g.truths));
	free(line);
	line = NULL;
	while (getline(&line, &room, stdin) > 0)
		obey(&g, line);
	free(line);
	return fflush(stdout) != 0;
}
