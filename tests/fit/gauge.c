/*
 * gauge RECORDING: how well given parameters explain the true stacks of a simulated recording.
 *
 * Each line of input is a verb and the floats of a struct pf_parameters; each verb prints a line.
 *   train     trains with them, and prints each sample's loss: minus its log likelihood
 *   repath    keeps the last training, but works out the paths again, and prints the losses
 *   vary      keeps the paths too
 *   describe  trains, and prints for each sample how it fares and its features
 *   weights   prints how many samples each of those losses stands for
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
/* Of each recording, however large; all its samples still train the model. */
#define MOST_LOSSES 600
#define MOST_DESCRIBED 1500

struct gauge {
	struct pf_session session;
	struct pf_view *view;
	const struct pf_kept_sample **samples;
	size_t count;
	unsigned *weights; /* of each, once a first loss has been found */
	bool has_weights;
	struct truths truths;
	struct pf_parameters parameters;
	struct pf_learner learner;
	struct pf_context *context;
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
	const struct pf_kept_sample *kept = g->samples[index];

	pf_model_release(&g->context->model);
	pf_registers_observe(&kept->record, &kept->sample, g->session.classes[0].traits.source,
			     &g->observation);
	if (!kept->sample.dump_size)
		g->observation.chain_count =
			pf_sample_user_frames(&kept->record, &kept->sample, &g->observation.chain);
	check(pf_view_get(g->view, kept->sample.pid, kept->record.when, &g->observation.space));
	if (!pf_learner_open(&g->learner, &g->observation, g->context))
		check(pf_error_no_memory());
}

static void train(struct gauge *g)
{
	if (g->context)
		pf_learner_deinit(&g->learner);
	pf_context_destroy(g->context);
	g->context = pf_context_create();
	check(pf_learner_init(&g->learner, &g->parameters, true));
	check(g->context ? pf_learner_add_event(&g->learner, &g->session.classes[0].traits)
			 : pf_error_no_memory());
	check(pf_learner_begin_training(&g->learner));
	for (bool again = true; again;) {
		for (size_t i = 0; i < g->count; i++) {
			if (!pf_is_among_spread(i, g->learner.wanted, g->count))
				continue;
			open_sample(g, i);
			check(pf_learner_train(&g->learner, g->context));
		}
		pf_model_release(&g->context->model);
		check(pf_learner_end_round(&g->learner, &again));
	}
}

/* Such a chain is known to lack callers, whatever is inferred. */
static bool has_gap(const struct pf_late_sample *sample)
{
	return pf_late_sample_has_chain(sample) && sample->extent.frameless;
}

/* The sample's truth, if it has one and is inferred. */
static const struct truth *infer(struct gauge *g, size_t index)
{
	const struct truth *truth = truths_find(&g->truths, g->samples[index]->sample.time);
	const struct pf_asker asker = { .model = &g->context->model };

	open_sample(g, index);
	return truth && truth->count &&
			       pf_infer_sample(&asker, &g->context->sample, &g->context->answer) &&
			       !has_gap(&g->context->sample)
		       ? truth
		       : NULL;
}

static double true_weight(const struct gauge *g, const struct truth *truth)
{
	const struct pf_candidates *found = &g->context->answer.posterior.candidates;
	double weight = 0;

	for (size_t i = 0; i < found->count; i++)
		weight += is_true(truth, &g->context->answer.query, &found->items[i].stack)
				  ? found->items[i].weight
				  : 0;
	return weight;
}

/* Of the true stack; or, if that was not proposed, of its being none of those that were. */
static double likelihood(const struct gauge *g, const struct truth *truth)
{
	const struct pf_posterior *posterior = &g->context->answer.posterior;
	double weight = true_weight(g, truth);
	double none = 1;

	if (weight > 0)
		return weight * posterior->classes[0].share / posterior->classes[0].weight;
	for (size_t i = 0; i < posterior->count; i++)
		none -= posterior->classes[i].share;
	return posterior->count ? PF_MAX(none, 0) : 0;
}

static void print_losses(struct gauge *g)
{
	size_t easy_count = 0;

	for (size_t i = 0; i < g->count; i++) {
		const struct truth *truth =
			(g->has_weights ? g->weights[i]
					: pf_is_among_spread(i, MOST_LOSSES, g->count))
				? infer(g, i)
				: NULL;
		double chance = truth ? likelihood(g, truth) : 1;

		if (!g->has_weights && truth)
			g->weights[i] =
				chance < EASY ? 1 : EASY_STRIDE * (easy_count++ % EASY_STRIDE == 0);
		if (g->weights[i])
			printf("%.5f ", -log((chance + LEAST_LIKELIHOOD) / (1 + LEAST_LIKELIHOOD)));
	}
	g->has_weights = true;
}

static void print_weights(const struct gauge *g)
{
	for (size_t i = 0; i < g->count; i++)
		if (g->weights[i])
			printf("%u ", g->weights[i]);
}

static const char *fate_of(struct gauge *g, const struct truth *truth)
{
	const struct pf_posterior *posterior = &g->context->answer.posterior;
	const struct pf_candidate *best = posterior->count ? posterior->classes[0].likeliest : NULL;
	enum pf_term_of_score worst = 0;
	struct pf_score score;

	if (best && is_true(truth, &g->context->answer.query, &best->stack))
		return "right";

	float sum = score_truth(truth, &g->context->model, &g->context->answer.query, &score);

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
		const struct truth *truth =
			pf_is_among_spread(i, MOST_DESCRIBED, g->count) ? infer(g, i) : NULL;
		const struct pf_answer *answer = &g->context->answer;
		float features[PF_FEATURES_OF_BEST];

		if (!truth)
			continue;
		printf("%s,%d", fate_of(g, truth), true_weight(g, truth) > 0);
		if (pf_features_of_best(&g->context->model, &answer->query, &answer->posterior,
					features))
			for (size_t at = 0; at < PF_FEATURES_OF_BEST; at++)
				printf(",%.2f", features[at]);
		putchar(' ');
	}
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
	if (strcmp(verb, "train") == 0 || strcmp(verb, "describe") == 0 || !g->context)
		train(g);
	else
		pf_derived_clear(&g->learner.derived, strcmp(verb, "repath") == 0);
	if (strcmp(verb, "describe") == 0)
		describe(g);
	else if (strcmp(verb, "weights") == 0)
		print_weights(g);
	else
		print_losses(g);
	putchar('\n');
	pf_model_release(&g->context->model);
}

int main(int argc, char **argv)
{
	static struct gauge g;
	static struct pf_training training = { .session = &g.session, .holds_stacks = true };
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
	check(pf_scan_for_training(&training));
	check(pf_reservoir_list(&training.reservoir, &g.samples, &g.count));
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
