#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "process/image.h"
#include "process/processes.h"
#include "process/spaces.h"
#include "support.h"

#define PAGE UINT64_C(4096)

static struct pf_finder *finder;
static struct pf_binaries *binaries;
static struct pf_spaces *spaces;
static struct pf_view *view;

static void set_up(void)
{
	expect_ok(pf_finder_create(&(struct pf_finder_options){ 0 }, &finder));
	expect_ok(pf_binaries_create(finder, &binaries));
	expect_ok(pf_spaces_create(binaries, &spaces));
	expect_ok(pf_view_create(spaces, &view));
}

static void tear_down(void)
{
	pf_view_destroy(view);
	pf_spaces_destroy(spaces);
	pf_binaries_destroy(binaries);
	pf_finder_destroy(finder);
}

/* A file is one letter, in capitals if mapped as data; '*' is anonymous code. */
static struct pf_error *map(uint64_t time, uint32_t pid, uint64_t page, uint64_t pages, char file)
{
	char path[32];

	snprintf(path, sizeof(path), "/nonexistent/%c", file);
	return pf_spaces_add_map(spaces, time, pid,
				 &(struct pf_mapping){ .start = page * PAGE,
						       .len = pages * PAGE,
						       .executable = file < 'A' || file > 'Z',
						       .path = file == '*' ? "//anon" : path });
}

static const struct pf_space *space_at(uint32_t pid, uint64_t time)
{
	const struct pf_space *space;

	expect_ok(pf_view_get(view, pid, time, &space));
	return space;
}

#define PAGES 8

static char letter_at(const struct pf_space *space, uint64_t address)
{
	const struct pf_region *region = pf_space_find(space, address);

	if (region && region->binary)
		return strrchr(pf_binary_info(region->binary)->path, '/')[1];
	return region ? '*' : '.';
}

/* A letter for each page, or '.'. */
static const char *picture(uint32_t pid, uint64_t time)
{
	static char text[PAGES + 1];
	const struct pf_space *space = space_at(pid, time);

	for (size_t page = 0; page < PAGES; page++)
		text[page] = letter_at(space, page * PAGE);
	return text;
}

static enum pf_binary_status status_of(size_t binary)
{
	return pf_binary_info(pf_binaries_at(binaries, binary))->finding.status;
}

enum kind {
	END,
	MAP,
	FORK,
	SYNTHESIZED_FORK,
	EXEC,
};

struct change {
	enum kind kind;
	uint64_t time;
	uint32_t pid;
	uint32_t page_or_parent;
	uint32_t pages;
	char file;
};

static void add(const struct change *change)
{
	if (change->kind == MAP)
		expect_ok(map(change->time, change->pid, change->page_or_parent, change->pages,
			      change->file));
	else if (change->kind == EXEC)
		expect_ok(pf_spaces_add_comm(spaces, change->time, change->pid, change->pid, "new",
					     true));
	else
		expect_ok(pf_spaces_add_fork(spaces, change->time, change->pid, change->pid,
					     change->page_or_parent,
					     change->kind == SYNTHESIZED_FORK));
}

// clang-format off
#define M(time, pid, page, pages, file) { MAP, time, pid, page, pages, file }
#define F(time, pid, parent) { FORK, time, pid, parent, 0, 0 }

static const struct {
	const char *name;
	struct change changes[6];
	uint32_t pid;
	uint64_t time;
	const char *expected;
} histories[] = {
	{ "unknown process", { M(1, 1, 0, 2, 'a') }, 2, 5, "........" },
	{ "not mapped yet", { M(1, 1, 0, 2, 'a'), M(6, 1, 4, 2, 'b') }, 1, 5, "aa......" },
	{ "by time, not file order", { M(3, 1, 0, 4, 'b'), M(2, 1, 2, 4, 'a') }, 1, 5, "bbbbaa.." },
	{ "file order breaks ties", { M(0, 1, 0, 4, 'b'), M(0, 1, 2, 4, 'a') }, 1, 5, "bbaaaa.." },
	{ "a hole in the middle", { M(1, 1, 0, 8, 'a'), M(2, 1, 3, 2, 'D') }, 1, 5, "aaa..aaa" },
	{ "a child has the maps of its birth",
	  { M(1, 1, 0, 2, 'a'), M(3, 1, 4, 2, 'b'), F(2, 2, 1) }, 2, 5, "aa......" },
	{ "a parent lacks its child's",
	  { M(1, 1, 0, 2, 'a'), F(2, 2, 1), M(3, 2, 4, 2, 'b') }, 1, 5, "aa......" },
	{ "a synthesized fork copies nothing",
	  { M(1, 1, 0, 2, 'a'), { SYNTHESIZED_FORK, 2, 2, 1, 0, 0 }, M(3, 2, 4, 2, 'b') }, 2, 5,
	  "....bb.." },
	{ "exec clears",
	  { M(1, 1, 0, 2, 'a'), { EXEC, 2, 1, 0, 0, 0 }, M(3, 1, 4, 2, 'b') }, 1, 5, "....bb.." },
	{ "before the exec",
	  { M(1, 1, 0, 2, 'a'), { EXEC, 6, 1, 0, 0, 0 }, M(7, 1, 4, 2, 'b') }, 1, 5, "aa......" },
	{ "a pid used again",
	  { M(1, 1, 0, 2, 'a'), M(1, 2, 4, 2, 'b'), F(4, 2, 1) }, 2, 5, "aa......" },
};
// clang-format on

START_TEST(follows_history)
{
	for (const struct change *change = histories[_i].changes; change->kind != END; change++)
		add(change);
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));

	const char *got = picture(histories[_i].pid, histories[_i].time);
	ck_assert_msg(strcmp(got, histories[_i].expected) == 0, "%s: %s", histories[_i].name, got);
}
END_TEST

START_TEST(a_split_mapping_keeps_its_file_offsets)
{
	expect_ok(map(1, 1, 0, 8, 'a'));
	expect_ok(map(2, 1, 3, 2, 'b'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));

	const struct pf_image *image = &pf_process_find(spaces, 1)->images[0];
	ck_assert_uint_eq(image->piece_count, 3);
	ck_assert_uint_eq(pf_tree_after(image->root, 0)->piece.pgoff, 0);
	ck_assert_uint_eq(pf_tree_after(image->root, 5 * PAGE)->piece.pgoff, 5 * PAGE);
}
END_TEST

#define TIMES 400
#define PIDS 4
#define ROUND 25

static uint32_t draw(uint32_t *seed, uint32_t below)
{
	*seed = *seed * 1664525 + 1013904223;
	return (*seed >> 16) % below;
}

/* Out of the picture: anonymous code over a program's own text is taken for a copy of it. */
static void map_program(uint64_t time, uint32_t pid)
{
	expect_ok(map(time, pid, 2 * (uint64_t)PAGES, 1, 'p'));
}

/* Makes one change, to the spaces and to a picture of each process. */
static void change_at_random(uint32_t *seed, uint64_t time, char model[PIDS][PAGES + 1])
{
	uint32_t pid = draw(seed, PIDS);
	uint32_t page = draw(seed, PAGES);
	struct change change = {
		MAP, time, pid, page, 1 + draw(seed, PAGES - page), "abc**D"[draw(seed, 6)]
	};

	if (draw(seed, 40) == 0) {
		change.kind = EXEC;
		memset(model[pid], '.', PAGES);
	} else if (draw(seed, 40) == 0) {
		change.kind = FORK;
		change.page_or_parent = (pid + 1) % PIDS;
		memcpy(model[pid], model[change.page_or_parent], PAGES);
	} else {
		memset(model[pid] + page, change.file == 'D' ? '.' : change.file, change.pages);
	}
	add(&change);
	if (change.kind == EXEC)
		map_program(time, pid);
}

/* Odd seeds forget as a pipe does. Equal stamps must mean equal pictures throughout. */
START_TEST(agrees_with_a_simple_model)
{
	static char model[TIMES + 1][PIDS][PAGES + 1];
	static char by_stamp[4 * TIMES][PAGES + 1];
	uint32_t seed = (uint32_t)_i;
	uint32_t oldest = 0;

	memset(by_stamp, 0, sizeof(by_stamp));
	for (uint32_t pid = 0; pid < PIDS; pid++) {
		memset(model[0][pid], '.', PAGES);
		expect_ok(pf_spaces_add_comm(spaces, 0, pid, pid, "old", false));
		map_program(0, pid);
	}
	for (uint32_t now = 1; now <= TIMES; now++) {
		memcpy(model[now], model[now - 1], sizeof(model[now]));
		change_at_random(&seed, now, model[now]);
		if (now % ROUND || now == ROUND)
			continue;
		expect_ok(pf_spaces_commit(spaces, now - ROUND));
		for (int query = 0; query < 100; query++) {
			uint32_t time = oldest + draw(&seed, now - ROUND - oldest + 1);
			uint32_t pid = draw(&seed, PIDS);
			char *known = by_stamp[(uint32_t)space_at(pid, time)->stamp];

			ck_assert_str_eq(picture(pid, time), model[time][pid]);
			ck_assert(!known[0] || strcmp(known, model[time][pid]) == 0);
			memcpy(known, model[time][pid], PAGES);
		}
		oldest = _i % 2 ? now - 2 * ROUND : 0;
		pf_spaces_forget(spaces, oldest);
	}
}
END_TEST

START_TEST(exited_processes_are_given_back)
{
	expect_ok(map(0, 1, 0, 2, 'a'));
	for (uint32_t pid = 2; pid < 5000; pid++) {
		uint64_t time = UINT64_C(10) * pid;

		expect_ok(pf_spaces_add_fork(spaces, time, pid, pid, 1, false));
		expect_ok(pf_spaces_add_comm(spaces, time + 1, pid, pid, "child", true));
		expect_ok(map(time + 2, pid, 4, 2, 'b'));
		expect_ok(pf_spaces_add_exit(spaces, time + 3, pid, pid));
		expect_ok(pf_spaces_commit(spaces, time + 9));
		ck_assert_str_eq(picture(pid, time + 2), "....bb..");
		ck_assert_str_eq(pf_view_comm(view), "child");
		pf_spaces_forget(spaces, time + 9);
	}
	ck_assert_uint_eq(HASH_COUNT(spaces->processes), 1);
	ck_assert_uint_eq(spaces->image_count, 1);
	ck_assert_uint_le(spaces->pool.held, 3);
}
END_TEST

START_TEST(a_process_outlives_its_leader)
{
	expect_ok(map(1, 1, 0, 2, 'a'));
	expect_ok(pf_spaces_add_fork(spaces, 2, 1, 7, 1, false));
	expect_ok(pf_spaces_add_exit(spaces, 3, 1, 1));
	expect_ok(pf_spaces_add_exit(spaces, 9, 1, 7));
	expect_ok(pf_spaces_commit(spaces, 5));
	pf_spaces_forget(spaces, 5);
	ck_assert_str_eq(picture(1, 6), "aa......");
	expect_ok(pf_spaces_commit(spaces, 10));
	pf_spaces_forget(spaces, 10);
	ck_assert_ptr_null(spaces->processes);
}
END_TEST

START_TEST(a_jit_stays_one_region_and_leaves_no_history)
{
	for (uint64_t time = 1; time <= 20000; time++) {
		expect_ok(map(time, 1, 1000000 - time, 1, '*'));
		expect_ok(map(time, 1, 999999, 1, '*'));
	}
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	ck_assert_uint_eq(pf_process_find(spaces, 1)->images[0].piece_count, 1);
	ck_assert_uint_eq(pf_space_find(space_at(1, 100), 999999 * PAGE)->start,
			  (1000000 - 100) * PAGE);
	pf_spaces_forget(spaces, 20001);
	ck_assert_uint_le(spaces->pool.held, 2);
}
END_TEST

static int checked_height(const struct pf_node *node)
{
	if (!node)
		return 0;

	int lower = checked_height(node->children[0]);
	int higher = checked_height(node->children[1]);

	if (abs(lower - higher) > 1 || node->height != 1 + PF_MAX(lower, higher))
		ck_abort_msg("heights %d and %d under %d", lower, higher, node->height);
	return node->height;
}

/* Too many pieces for the model's picture: each rotation and removal happens in a shared tree. */
START_TEST(every_state_of_a_large_tree_is_kept)
{
	enum {
		WIDTH = 512
	};
	static char model[TIMES * 4][WIDTH];
	uint32_t seed = (uint32_t)_i;

	map_program(0, 0);
	memset(model[0], 0, WIDTH);
	for (uint32_t now = 1; now < PF_ARRAY_SIZE(model); now++) {
		uint32_t pages = 1 + draw(&seed, now % 50 ? 2 : 60);
		uint32_t page = draw(&seed, WIDTH - pages + 1);
		char file = "abc*D"[draw(&seed, 5)];

		memcpy(model[now], model[now - 1], WIDTH);
		memset(model[now] + page, file == 'D' ? 0 : file, pages);
		expect_ok(map(now, 0, 2 * WIDTH + page, pages, file));
	}
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	for (uint32_t time = 0; time < PF_ARRAY_SIZE(model); time++) {
		const struct pf_image *image = &pf_process_find(spaces, 0)->images[0];
		const struct pf_space *space = space_at(0, time);

		checked_height(pf_image_layout(image, pf_image_steps_at(image, time)).root);
		for (uint64_t page = 0; page < WIDTH; page++) {
			uint64_t address = (page + 2 * (uint64_t)WIDTH) * PAGE;

			if (letter_at(space, address) !=
				    (model[time][page] ? model[time][page] : '.') ||
			    (model[time][page] && !pf_space_may_hold(space, address)))
				ck_abort_msg("page %u at time %u", (unsigned)page, time);
		}
	}
}
END_TEST

START_TEST(separate_mappings_take_a_node_and_a_step_each)
{
	for (uint64_t time = 1; time <= 20000; time++)
		expect_ok(map(time, 1, 1000000 - 2 * time, 1, '*'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	ck_assert_uint_eq(spaces->pool.held, 40000);
	ck_assert(pf_space_find(space_at(1, 100), (1000000 - 200) * PAGE));
	ck_assert(!pf_space_find(space_at(1, 99), (1000000 - 200) * PAGE));
}
END_TEST

START_TEST(a_child_copies_only_the_path_that_it_changes)
{
	for (uint64_t page = 0; page < 1000; page++)
		expect_ok(map(1, 1, 2 * page, 1, 'a'));
	for (uint32_t pid = 2; pid < 1002; pid++) {
		expect_ok(pf_spaces_add_fork(spaces, 2, pid, pid, 1, false));
		expect_ok(map(3, pid, 1, 1, 'b'));
	}
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	ck_assert_uint_le(spaces->pool.held, 20000);
	ck_assert_str_eq(picture(500, 3), "aba.a.a.");
	ck_assert_str_eq(picture(500, 2), "a.a.a.a.");
}
END_TEST

START_TEST(forgetting_passes_over_quiet_processes)
{
	for (uint32_t pid = 1; pid < 100; pid++)
		expect_ok(map(pid, pid, 0, 2, 'a'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	pf_spaces_forget(spaces, 99);
	ck_assert_uint_eq(spaces->with_past->pid, 99);
	ck_assert_ptr_null(spaces->with_past->next);
	expect_ok(pf_spaces_add_exit(spaces, 100, 1, 1));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	pf_spaces_forget(spaces, 101);
	ck_assert_ptr_null(pf_process_find(spaces, 1));
	ck_assert_ptr_null(spaces->with_past);
}
END_TEST

START_TEST(a_late_file_waits_until_it_is_touched)
{
	const uint64_t word = 1000 * PAGE;

	for (uint64_t page = 0; page < PF_EARLY_FILES; page++)
		expect_ok(map(1, 1, page, 1, 'a'));
	expect_ok(map(1, 1, word / PAGE, 1, 'b'));
	expect_ok(map(1, 1, 2000, 1, 'c'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	ck_assert_uint_eq(space_at(1, 1)->count, PF_EARLY_FILES);
	ck_assert_int_eq(status_of(1), PF_BINARY_UNUSED);
	pf_binaries_note_words(space_at(1, 1), &word, 1);
	pf_binaries_check(binaries);
	ck_assert_uint_eq(space_at(1, 1)->count, PF_EARLY_FILES + 1);
	ck_assert_int_eq(status_of(1), PF_BINARY_MISSING);
	ck_assert_int_eq(status_of(2), PF_BINARY_UNUSED);
}
END_TEST

START_TEST(too_many_mappings_are_refused)
{
	for (uint64_t i = 0; i <= PF_MAX_PROCESS_MAPS; i++)
		expect_ok(map(1, 1, 2 * i, 1, '*'));
	expect_error(pf_spaces_commit(spaces, UINT64_MAX), PF_ERR_LIMIT);
}
END_TEST

START_TEST(a_late_build_id_changes_the_stamp)
{
	struct pf_build_id id = pf_build_id_from("abcd", 4);

	expect_ok(map(1, 1, 0, 2, 'a'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	uint64_t stamp = space_at(1, 5)->stamp;
	expect_ok(pf_binaries_add_build_id(binaries, "/nonexistent/a", &id));
	ck_assert_uint_ne(space_at(1, 5)->stamp, stamp);
	ck_assert(pf_build_id_equal(&pf_binary_info(pf_binaries_at(binaries, 0))->build_id, &id));
}
END_TEST

START_TEST(binaries_are_found_only_when_needed)
{
	expect_ok(map(1, 1, 0, 2, 'a'));
	expect_ok(map(1, 2, 0, 2, 'b'));
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
	space_at(2, 5);
	ck_assert_int_eq(status_of(0), PF_BINARY_UNUSED);
	ck_assert_int_eq(status_of(1), PF_BINARY_MISSING);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("history");

	tcase_add_checked_fixture(tests, set_up, tear_down);
	ADD_TABLE_TEST(tests, follows_history, histories);
	tcase_add_test(tests, a_split_mapping_keeps_its_file_offsets);
	tcase_add_loop_test(tests, agrees_with_a_simple_model, 0, 20);
	tcase_add_test(tests, exited_processes_are_given_back);
	tcase_add_test(tests, a_process_outlives_its_leader);
	tcase_add_test(tests, a_jit_stays_one_region_and_leaves_no_history);
	tcase_add_loop_test(tests, every_state_of_a_large_tree_is_kept, 0, 3);
	tcase_add_test(tests, separate_mappings_take_a_node_and_a_step_each);
	tcase_add_test(tests, a_child_copies_only_the_path_that_it_changes);
	tcase_add_test(tests, forgetting_passes_over_quiet_processes);
	tcase_add_test(tests, a_late_file_waits_until_it_is_touched);
	tcase_add_test(tests, too_many_mappings_are_refused);
	tcase_add_test(tests, a_late_build_id_changes_the_stamp);
	tcase_add_test(tests, binaries_are_found_only_when_needed);
	return run_tests("spaces", tests);
}
