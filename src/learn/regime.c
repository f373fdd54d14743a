#include "learn/regime.h"

#include <math.h>

#include "base/memo.h"

/*
 * Under one step, hardly a sample fails to unwind once its instruction is undone. A late dump
 * spoils a few in a hundred. A long skid spoils most of those at a push or a call, since more
 * follow. With frame pointers such samples still unwind, but their RSP and RBP no longer agree.
 */
#define FEWEST_MISFITS 4
/*
 * Skid varies, so in many functions it spoils some samples of an instruction and spares others.
 * Code that is not understood fails at the same places every time, however many there are.
 */
#define FEWEST_PLACES 3
#define LATE_STACK_MISFITS 0.004
#define LONG_SKID_MISFITS 0.2
#define LONG_SKID_MOVER_MISFITS 0.3
#define LONG_SKID_FRAME_MISFITS 0.05
#define FEWEST_MOVERS 6
/* So many bytes of code with one state of the frame are a stretch. */
#define STRETCH 64
/* With the interrupt's own IP, the two are equal only by chance, in a short loop. */
#define FIXED_IBS_MISFITS 0.2

struct outcomes {
	struct pf_key key;
	atomic_bool has_had[2]; /* a misfit, and a fit */
};

struct skid {
	struct pf_key key;
	pf_lanes likelihoods;
};

#define SHARE_UNIT 65536.0F
#define MIXTURE_STEPS 12
/* How many samples the mixture that an event starts with is worth. */
#define MIXTURE_INERTIA 30.0F

/* Between the skids measured on Zen 3, with a median near 40, and on Zen 4. */
#define IBS_MIXTURE ((pf_lanes){ 0.04F, 0.26F, 0.6F, 0.1F })
#define UNKNOWN_MIXTURE ((pf_lanes){ 0.35F, 0.55F, 0.09F, 0.01F })

static pf_lanes usual_mixture(enum pf_source source)
{
	return pf_source_is_ibs(source) ? IBS_MIXTURE : UNKNOWN_MIXTURE;
}

void pf_regime_init(struct pf_event_regime *event, const struct pf_event_traits *traits,
		    bool may_realign)
{
	*event = (struct pf_event_regime){
		.traits = *traits,
		.lateness = { .source = traits->source, .mixture = usual_mixture(traits->source) },
		.may_realign = may_realign,
	};
	pf_memo_init(&event->outcomes);
	pf_memo_init(&event->skids);
	pf_regime_settle(event);
}

void pf_regime_deinit(struct pf_event_regime *event)
{
	pf_memo_deinit(&event->outcomes);
	pf_memo_deinit(&event->skids);
}

static struct outcomes *outcomes_at(struct pf_memo *outcomes, const struct pf_leaf *leaf,
				    uint64_t place, uint64_t kind)
{
	return pf_memo_need(
		outcomes,
		&(struct outcomes){ .key = PF_KEY(pf_leaf_state(leaf), pf_hash_mix(kind, place)) },
		sizeof(struct outcomes));
}

struct pf_error *pf_regime_add_trial(struct pf_event_regime *event, const struct pf_leaf *leaf,
				     enum pf_trial_kind kind, bool fits)
{
	struct pf_trials *trials = kind == PF_TRIAL_FRAME ? &event->framed : &event->all;
	uint64_t function = UINT64_C(1) << pf_hash_mix(0, leaf->function->start) % 64;
	struct outcomes *stretch =
		outcomes_at(&event->outcomes, leaf, ~(leaf->vaddr / STRETCH), kind);
	struct outcomes *insn = outcomes_at(&event->outcomes, leaf, leaf->vaddr, kind);

	if (!stretch || !insn)
		return pf_error_no_memory();
	pf_trials_add(trials, fits);
	stretch->has_had[fits] = true;
	if (!atomic_exchange(&insn->has_had[fits], true) && !fits)
		trials->misfit_insns++;
	trials->wavering_stretches |= stretch->has_had[!fits] ? function : 0;
	trials->wavering_insns |= insn->has_had[!fits] ? function : 0;
	return NULL;
}

void pf_regime_add_skid(struct pf_event_regime *event, pf_lanes likelihoods)
{
	float sum = pf_lanes_sum(likelihoods);

	if (isnormal(sum))
		pf_memo_add(&event->skids,
			    &(struct skid){ PF_KEY(event->skid_count++, 0), likelihoods / sum },
			    sizeof(struct skid));
}

/* One step of expectation and maximisation, in whole numbers so that order does not matter. */
static pf_lanes refit_mixture(const struct pf_event_regime *event)
{
	pf_lanes counts = MIXTURE_INERTIA * usual_mixture(event->traits.source);
	uint64_t units[PF_LANES] = { 0 };
	const struct skid *skid;

	for (size_t at = 0; (skid = pf_memo_next(&event->skids, &at));) {
		pf_lanes shares = skid->likelihoods * event->lateness.mixture;

		shares *= SHARE_UNIT / pf_lanes_sum(shares);
		for (size_t i = 0; i < PF_LANES; i++)
			units[i] += (uint64_t)shares[i];
	}
	for (size_t i = 0; i < PF_LANES; i++)
		counts[i] += (float)units[i] / SHARE_UNIT;
	return counts / pf_lanes_sum(counts);
}

static bool exceeds(const struct pf_trials *trials, double share)
{
	return (double)trials->misfits > share * (double)trials->count;
}

static bool shows_skid(const struct pf_trials *trials, double share)
{
	/* In a large program no instruction is sampled twice, and its stretch must stand for it. */
	bool is_sparse = 2 * trials->misfit_insns > trials->misfits;

	return trials->misfits >= FEWEST_MISFITS && exceeds(trials, share) &&
	       __builtin_popcountll(is_sparse ? trials->wavering_stretches
					      : trials->wavering_insns) >= FEWEST_PLACES;
}

static enum pf_regime regime_of(const struct pf_event_regime *event)
{
	enum pf_source source = event->traits.source;

	if (event->traits.has_chains)
		return PF_REGIME_LATE_CHAIN;
	if (source == PF_SOURCE_NONE)
		return PF_REGIME_NONE;
	if (exceeds(&event->one_ip, FIXED_IBS_MISFITS) &&
	    (pf_source_is_ibs(source) || source == PF_SOURCE_UNKNOWN_VENDOR))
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
	for (int step = 0; event->skids.count && step < MIXTURE_STEPS; step++)
		event->lateness.mixture = refit_mixture(event);
	event->has_measured_skid |= event->skids.count != 0;
	pf_memo_clear(&event->skids);
	event->lateness.regime = regime_of(event);
	/* Before Linux 5.19 an IBS chain starts at the sampled IP, and nothing says where the skid
	 * stopped. */
	event->lateness.realigns =
		event->may_realign &&
		(!event->traits.has_chains || !pf_source_is_ibs(event->traits.source) ||
		 exceeds(&event->one_ip, FIXED_IBS_MISFITS));
}
