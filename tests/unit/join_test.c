#include "complete/join.h"

#include "complete/span.h"
#include "support.h"

#define LIFE 1
#define SLOT 0x7000
#define CALLEE 0x100
#define OFTEN_SIGHTED 0x200
#define SELDOM_SIGHTED 0x300
/* In each cycle one caller is sighted at every step, and the other's turn follows. */
#define STEP UINT64_C(100)
#define TURN (30 * STEP)
#define CYCLE (2 * TURN)

static struct pf_slot_index slots;

static void sight(uint64_t caller, uint64_t time)
{
	const struct pf_sighting sighting = { SLOT, CALLEE, { .pc = caller } };

	ck_assert(pf_slot_index_add(&slots, LIFE, time, &sighting, 1));
}

/* The second caller is sighted only in its turns of even cycles. */
static void set_up(void)
{
	pf_slot_index_init(&slots);
	for (uint64_t cycle = 0; cycle < 40; cycle++) {
		for (uint64_t time = 0; time <= TURN; time += STEP)
			sight(OFTEN_SIGHTED, cycle * CYCLE + time);
		for (uint64_t time = TURN / 4; cycle % 2 == 0 && time < TURN; time += TURN / 4)
			sight(SELDOM_SIGHTED, cycle * CYCLE + TURN + time);
	}
}

static void tear_down(void)
{
	pf_slot_index_deinit(&slots);
}

/* For a frame that was inferred, and so has no witnesses. */
static float chance_of_often_sighted(uint64_t time)
{
	static const struct pf_witnesses none;
	float chance;
	const struct pf_way *way =
		pf_join(pf_slot_index_junction(&slots, LIFE, SLOT, CALLEE), &none, time, &chance);

	ck_assert_uint_eq(way->pc, OFTEN_SIGHTED);
	return chance;
}

START_TEST(caller_is_joined_between_its_sightings)
{
	ck_assert_float_ge(chance_of_often_sighted(21 * CYCLE + TURN / 2 + STEP / 2),
			   PF_COMPLETION_CONFIDENCE);
}
END_TEST

START_TEST(silence_may_be_the_turn_of_another)
{
	ck_assert_float_lt(chance_of_often_sighted(21 * CYCLE + TURN + TURN / 2),
			   PF_COMPLETION_CONFIDENCE);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("turns");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	tcase_add_test(tcase, caller_is_joined_between_its_sightings);
	tcase_add_test(tcase, silence_may_be_the_turn_of_another);
	return run_tests("join", tcase);
}
