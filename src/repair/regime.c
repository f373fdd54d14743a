#include "repair/regime.h"

#include "base/memo.h"

/*
 * Under one step, hardly a sample fails to unwind once its instruction is undone. A late dump
 * spoils a few in a hundred. A long skid spoils most of those at a push or a call, since more
 * follow. With frame pointers such samples still unwind, but their RSP and RBP no longer agree.
 */
#define FEWEST_MISFITS 4
/* Skid spoils many functions. Misfits in one or two are tricks that their code plays. */
#define FEWEST_PLACES 3
#define LATE_STACK_MISFITS 0.004
#define LONG_SKID_MISFITS 0.2
#define LONG_SKID_MOVER_MISFITS 0.3
#define LONG_SKID_FRAME_MISFITS 0.05
#define FEWEST_MOVERS 6

#define SHARE_UNIT 65536.0F
/* How many samples the mixture that an event starts with is worth. */
#define MIXTURE_INERTIA 30.0F

/* Fitted to the skid measured on Zen 3: a median near 40, with a tenth above 100. */
#define IBS_MIXTURE ((pf_lanes){ 0.03F, 0.07F, 0.5F, 0.4F })
#define UNKNOWN_MIXTURE ((pf_lanes){ 0.3F, 0.35F, 0.3F, 0.05F })

const char *pf_regime_name(enum pf_regime regime)
{
	static const char *const names[] = { "none", "one_step", "late_stack", "long_skid",
					     "fixed_ibs" };

	return names[regime];
}

void pf_regime_init(struct pf_event_regime *event, const struct pf_event_traits *traits)
{
	*event = (struct pf_event_regime){
		.traits = *traits,
		.mixture = pf_source_is_ibs(traits->source) ? IBS_MIXTURE : UNKNOWN_MIXTURE,
	};
	pf_regime_settle(event);
}

void pf_trials_add(struct pf_trials *trials, const struct pf_function *leaf, bool fits)
{
	trials->count++;
	if (fits)
		return;
	trials->misfits++;
	trials->misfit_places |= UINT64_C(1) << pf_hash_mix(0, leaf->start) % 64;
}

void pf_regime_add_skid(struct pf_event_regime *event, pf_lanes weights)
{
	pf_lanes shares = weights * event->mixture;
	float sum = pf_lanes_sum(shares);

	for (size_t i = 0; sum > 1e-30F && sum < 1e30F && i < PF_LANES; i++)
		event->lane_shares[i] += (uint64_t)(SHARE_UNIT * (shares[i] / sum));
}

static bool exceeds(const struct pf_trials *trials, double share)
{
	return (double)trials->misfits > share * (double)trials->count;
}

static bool shows_skid(const struct pf_trials *trials, double share)
{
	return trials->misfits >= FEWEST_MISFITS &&
	       __builtin_popcountll(trials->misfit_places) >= FEWEST_PLACES &&
	       exceeds(trials, share);
}

static enum pf_regime regime_of(const struct pf_event_regime *event)
{
	enum pf_source source = event->traits.source;

	if (source == PF_SOURCE_NONE)
		return PF_REGIME_NONE;
	if (event->has_two_ips && (pf_source_is_ibs(source) || source == PF_SOURCE_UNKNOWN_VENDOR))
		return PF_REGIME_FIXED_IBS;
	if (pf_source_is_ibs(source))
		return PF_REGIME_LONG_SKID;
	if (shows_skid(&event->framed, LONG_SKID_FRAME_MISFITS))
		return PF_REGIME_LONG_SKID;
	if (!shows_skid(&event->all, LATE_STACK_MISFITS))
		return PF_REGIME_ONE_STEP;
	if (exceeds(&event->all, LONG_SKID_MISFITS))
		return PF_REGIME_LONG_SKID;
	if (event->movers.count < FEWEST_MOVERS)
		return event->traits.regs_from_record ? PF_REGIME_LATE_STACK : PF_REGIME_LONG_SKID;
	return exceeds(&event->movers, LONG_SKID_MOVER_MISFITS) ? PF_REGIME_LONG_SKID
								: PF_REGIME_LATE_STACK;
}

void pf_regime_settle(struct pf_event_regime *event)
{
	pf_lanes counts = MIXTURE_INERTIA * event->mixture;

	for (size_t i = 0; i < PF_LANES; i++)
		counts[i] += (float)atomic_exchange(&event->lane_shares[i], 0) / SHARE_UNIT;
	event->mixture = counts / pf_lanes_sum(counts);
	event->regime = regime_of(event);
}
