#include "repair/regime.h"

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
/* With the interrupt's own IP, the two are equal only by chance, in a short loop. */
#define FIXED_IBS_MISFITS 0.2

struct outcomes {
	struct pf_key key;
	atomic_bool has_had[2]; /* a misfit, and a fit */
};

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

static struct outcomes *outcomes_at(struct pf_memo *outcomes, const struct pf_leaf *leaf,
				    uint64_t vaddr, uint64_t kind)
{
	return pf_memo_need(
		outcomes,
		&(struct outcomes){ .key = PF_KEY(leaf->block, pf_hash_mix(kind, vaddr)) },
		sizeof(struct outcomes));
}

struct pf_error *pf_regime_add_trial(struct pf_event_regime *event, struct pf_memo *outcomes,
				     uint32_t number, const struct pf_leaf *leaf,
				     enum pf_trial_kind kind, bool fits)
{
	struct pf_trials *trials = kind == PF_TRIAL_FRAME ? &event->framed : &event->all;
	uint64_t series = (uint64_t)number << 1 | kind;
	uint64_t function = UINT64_C(1) << pf_hash_mix(0, leaf->function->start) % 64;
	struct outcomes *block = outcomes_at(outcomes, leaf, UINT64_MAX, series);
	struct outcomes *insn = outcomes_at(outcomes, leaf, leaf->vaddr, series);

	if (!block || !insn)
		return pf_error_no_memory();
	pf_trials_add(trials, fits);
	block->has_had[fits] = true;
	if (!atomic_exchange(&insn->has_had[fits], true) && !fits)
		trials->misfit_insns++;
	trials->wavering_blocks |= block->has_had[!fits] ? function : 0;
	trials->wavering_insns |= insn->has_had[!fits] ? function : 0;
	return NULL;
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
	/* In a large program no instruction is sampled twice, and its block must stand for it. */
	bool is_sparse = 2 * trials->misfit_insns > trials->misfits;

	return trials->misfits >= FEWEST_MISFITS && exceeds(trials, share) &&
	       __builtin_popcountll(is_sparse ? trials->wavering_blocks : trials->wavering_insns) >=
		       FEWEST_PLACES;
}

static enum pf_regime regime_of(const struct pf_event_regime *event)
{
	enum pf_source source = event->traits.source;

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
	pf_lanes counts = MIXTURE_INERTIA * event->mixture;

	for (size_t i = 0; i < PF_LANES; i++) {
		event->has_measured_skid |= event->lane_shares[i] != 0;
		counts[i] += (float)atomic_exchange(&event->lane_shares[i], 0) / SHARE_UNIT;
	}
	event->mixture = counts / pf_lanes_sum(counts);
	event->regime = regime_of(event);
}
