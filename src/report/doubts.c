#include "report/doubts.h"

#include <math.h>

#include "base/array.h"

/* Chosen on programs that are fitted on: see "Ranges" in docs/how-it-works.md. */
#define ODDS_FACTOR 4.0
#define DEVIATIONS 2.0
#define UNIT 1024.0

static double with_odds_times(double chance, double factor)
{
	return factor * chance / (factor * chance + 1 - chance);
}

bool pf_doubts_add(struct pf_memo *doubts, const struct pf_sample_result *sample)
{
	const struct pf_doubts *own = &sample->judgement->doubts;
	double units = UNIT * (double)pf_sample_period(sample);

	for (const struct pf_doubt *one = own->items; one < own->items + own->count; one++) {
		struct pf_function_doubt *sums =
			pf_memo_find(doubts, PF_KEY(one->function, sample->event));
		const struct pf_region *region =
			sums ? NULL
			     : pf_space_region_of(sample->space, one->function->object,
						  one->function->start);
		double chance = PF_MIN(one->chance, 1);
		double untilted = PF_MIN(one->untilted, 1);
		double least = with_odds_times(fmin(chance, untilted), 1 / ODDS_FACTOR);
		double most = with_odds_times(fmax(chance, untilted), ODDS_FACTOR) + own->unlisted;

		if (!sums && !region)
			continue;
		if (!sums)
			sums = pf_memo_add(
				doubts,
				&(struct pf_function_doubt){ PF_KEY(one->function, sample->event),
							     one->function, region->binary,
							     .event = sample->event },
				sizeof(*sums));
		if (!sums)
			return false;
		sums->written += (uint64_t)(units * one->is_written);
		sums->least += (uint64_t)(units * least);
		sums->most += (uint64_t)(units * fmin(most, 1));
		sums->variance += (uint64_t)(units * chance * (1 - chance));
	}
	return true;
}

struct pf_margins pf_doubt_margins(const struct pf_function_doubt *doubt, double mean_period)
{
	double by_chance = DEVIATIONS * sqrt((double)doubt->variance / UNIT * mean_period);
	double written = (double)doubt->written;

	return (struct pf_margins){
		fmax((written - (double)doubt->least) / UNIT + by_chance, 0),
		fmax(((double)doubt->most - written) / UNIT + by_chance, 0),
	};
}
