#include "run/reservoir.h"

#include "support.h"

#define SAMPLES 20000
#define QUOTA 1000

static const struct pf_event events[] = { { .index = 0 }, { .index = 1 } };

static void offer(struct pf_reservoir *reservoir, uint32_t event, uint64_t time, size_t stack,
		  size_t quota)
{
	static uint8_t bytes[UINT16_MAX];
	struct pf_record record = { .bytes = bytes, .event = &events[event], .when = time };
	struct pf_sample sample = {
		.time = time, .dump_at = 64, .dump_size = 65000, .dump_len = stack
	};
	uint64_t rank = pf_reservoir_rank(&record, &sample);
	bool wanted = false;
	struct pf_error *err = pf_reservoir_wants(reservoir, event, rank, quota, &wanted);

	if (!err && wanted)
		err = pf_reservoir_add(reservoir, rank, quota, &record, &sample);
	if (err)
		expect_ok(err);
}

/* Counts, for each time, how often it was chosen. */
static size_t tally(const struct pf_reservoir *reservoir, uint8_t chosen[SAMPLES + 1])
{
	const struct pf_kept_sample **list;
	size_t count;

	expect_ok(pf_reservoir_list(reservoir, &list, &count));
	for (size_t i = 0; i < count; i++)
		chosen[list[i]->sample.time]++;
	free(list);
	return count;
}

START_TEST(is_even_whatever_the_order)
{
	static uint8_t forwards[SAMPLES + 1];
	static uint8_t backwards[SAMPLES + 1];
	struct pf_reservoir reservoir = { 0 };

	for (uint64_t time = 1; time <= SAMPLES; time++)
		offer(&reservoir, 0, time, 8, QUOTA);
	ck_assert_uint_eq(tally(&reservoir, forwards), QUOTA);
	pf_reservoir_empty(&reservoir, false);
	for (uint64_t time = SAMPLES; time; time--)
		offer(&reservoir, 0, time, 8, QUOTA);
	tally(&reservoir, backwards);
	ck_assert(!memcmp(forwards, backwards, sizeof(forwards)));
	for (size_t tenth = 0; tenth < 10; tenth++) {
		size_t count = 0;

		for (size_t i = 1; i <= SAMPLES / 10; i++)
			count += forwards[tenth * (SAMPLES / 10) + i];
		ck_assert_msg(count > 65 && count < 135, "%zu in tenth %zu", count, tenth);
	}
	pf_reservoir_deinit(&reservoir);
}
END_TEST

START_TEST(an_extension_takes_only_the_others)
{
	static uint8_t chosen[SAMPLES + 1];
	struct pf_reservoir reservoir = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		for (uint64_t time = 1; time <= SAMPLES; time++)
			offer(&reservoir, 0, time, 8, pass ? SAMPLES : QUOTA);
		ck_assert(pf_reservoir_overflowed(&reservoir, 0) == !pass);
		tally(&reservoir, chosen);
		pf_reservoir_empty(&reservoir, true);
	}
	for (size_t time = 1; time <= SAMPLES; time++)
		if (chosen[time] != 1)
			ck_abort_msg("time %zu was chosen %d times", time, chosen[time]);
	pf_reservoir_deinit(&reservoir);
}
END_TEST

START_TEST(deep_stacks_do_not_crowd_out_a_rare_event)
{
	struct pf_reservoir reservoir = { 0 };

	for (uint64_t time = 1; time <= 2000; time++)
		offer(&reservoir, time % 100 == 0, time, 65000, SAMPLES);
	ck_assert_uint_le(reservoir.weight, PF_RESERVOIR_BYTES + 2 * (size_t)UINT16_MAX);
	ck_assert(pf_reservoir_overflowed(&reservoir, 0));
	ck_assert(!pf_reservoir_overflowed(&reservoir, 1));
	pf_reservoir_deinit(&reservoir);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("choice");

	tcase_add_test(tests, is_even_whatever_the_order);
	tcase_add_test(tests, an_extension_takes_only_the_others);
	tcase_add_test(tests, deep_stacks_do_not_crowd_out_a_rare_event);
	return run_tests("reservoir", tests);
}
