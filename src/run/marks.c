#include "run/marks.h"

#include "base/array.h"
#include "perfdata/sample.h"

void pf_marks_read(const struct pf_record *record, struct pf_observation *observation)
{
	uint16_t misc = pf_record_misc(record);
	unsigned level = (misc & PF_MISC_CHANCE) >> PF_MISC_CHANCE_SHIFT;

	if (misc & (PF_MISC_REPAIRED | PF_MISC_BROKEN))
		observation->mark = misc & PF_MISC_BROKEN ? PF_MARK_BROKEN : PF_MARK_REPAIRED;
	observation->has_stated_chance = level;
	observation->stated_chance = level ? (float)(level - 1) / PF_MISC_CHANCE_STEPS : 0;
}

void pf_marks_add(struct pf_record *record, uint16_t bits)
{
	record->changed |= (bits & ~pf_record_misc(record)) != 0;
	pf_store_u16(record->bytes + PF_RECORD_MISC_AT, pf_record_misc(record) | bits);
}

/* Rounded up or down by the sample's own hash, so that the mean of many is kept. */
static uint16_t chance_bits(double chance, uint64_t identity)
{
	double dither = (double)(uint16_t)identity / (UINT16_MAX + 1.0);
	unsigned steps = (unsigned)(PF_MIN(chance, 1) * PF_MISC_CHANCE_STEPS + dither);

	return (uint16_t)((steps + 1) << PF_MISC_CHANCE_SHIFT);
}

void pf_marks_write(struct pf_record *record, const struct pf_observation *observation,
		    enum pf_mark mark, double chance)
{
	static const uint16_t bits[] = {
		[PF_MARK_REPAIRED] = PF_MISC_REPAIRED, [PF_MARK_BROKEN] = PF_MISC_BROKEN
	};

	if (observation->mark != PF_MARK_NONE ||
	    (mark == PF_MARK_NONE && observation->has_stated_chance))
		return;
	pf_store_u16(record->bytes + PF_RECORD_MISC_AT, pf_record_misc(record) & ~PF_MISC_CHANCE);
	pf_marks_add(record, bits[mark] | chance_bits(chance, observation->identity));
}
