#include <string.h>

#include "export/selection.h"
#include "report/diagnosis.h"
#include "report/location.h"
#include "report/text.h"
#include "support.h"

static const struct {
	enum pf_text_style style;
	const char *text;
	const char *expected;
} texts[] = {
	{ PF_TEXT_PLAIN, "caf\xc3\xa9 \xf0\x9f\x94\xa5 <;>", "caf\xc3\xa9 \xf0\x9f\x94\xa5 <;>" },
	{ PF_TEXT_PLAIN, "\033[2J\r\n\177", "\\x1b[2J\\x0d\\x0a\\x7f" },
	{ PF_TEXT_PLAIN, "\xc2\x9b", "\\xc2\\x9b" },		       /* CSI */
	{ PF_TEXT_PLAIN, "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },	       /* line separator */
	{ PF_TEXT_PLAIN, "\xff\xc3", "\\xff\\xc3" },		       /* malformed, and cut */
	{ PF_TEXT_PLAIN, "\xc0\xaf", "\\xc0\\xaf" },		       /* overlong */
	{ PF_TEXT_PLAIN, "\xed\xa0\x80", "\\xed\\xa0\\x80" },	       /* surrogate */
	{ PF_TEXT_PLAIN, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past Unicode */
	{ PF_TEXT_XML, "</text><script>&\"", "&#60;/text&#62;&#60;script&#62;&#38;&#34;" },
	{ PF_TEXT_XML, "\001\xef\xbf\xbf", "\\x01\\xef\\xbf\\xbf" },
	{ PF_TEXT_FOLDED, "<[u8; 4]>\n", "<[u8: 4]>\\x0a" },
	{ PF_TEXT_JSON, "a\nb\xff", "a\nb\\xff" },
};

START_TEST(text_stays_text)
{
	char *escaped = pf_text_escape(texts[_i].text, texts[_i].style);

	ck_assert_str_eq(escaped, texts[_i].expected);
	free(escaped);
}
END_TEST

static const struct {
	const char *text;
	struct pf_selector expected;
} selectors[] = {
	{ "0x1a28", { .by_offset = true, .offset = 0x1a28 } },
	{ "0100", { .by_offset = true, .offset = 100 } },
	{ "7@12.000000345", { .tid = 7, .first_time = 12000000345, .last_time = 12000000345 } },
	{ "7@12.000345:", { .tid = 7, .first_time = 12000345000, .last_time = 12000345999 } },
	{ "6/7@345", { .tid = 7, .first_time = 345, .last_time = 345 } },
};

START_TEST(parses_selectors)
{
	const struct pf_selector *expected = &selectors[_i].expected;
	struct pf_selector got;

	ck_assert_msg(pf_selector_parse(selectors[_i].text, &got), "%s", selectors[_i].text);
	ck_assert_int_eq(got.by_offset, expected->by_offset);
	ck_assert_uint_eq(got.offset, expected->offset);
	ck_assert_uint_eq(got.tid, expected->tid);
	ck_assert_uint_eq(got.first_time, expected->first_time);
	ck_assert_uint_eq(got.last_time, expected->last_time);
}
END_TEST

static const char *const bad_selectors[] = {
	"", "0x", "-1", "12.5", "@1", "7@", "7@1.0000000001", "4294967296@1", "7@99999999999.0",
};

START_TEST(refuses_selectors)
{
	struct pf_selector got;

	ck_assert_msg(!pf_selector_parse(bad_selectors[_i], &got), "%s", bad_selectors[_i]);
}
END_TEST

/* Of 1000 short dumps: so many would gain a frame at `wanted` bytes, and the rest at no size. */
static const struct {
	unsigned curable;
	uint32_t wanted, recorded, suggested;
} dumps[] = {
	{ 1000, 8200, 8192, 16384 }, { 1000, 12400, 8192, 32768 }, { 600, 12400, 8192, 32768 },
	{ 400, 12400, 8192, 0 },     { 1000, 600, 512, 8192 },	   { 1000, 40000, 8192, 65528 },
	{ 1000, 40000, 65528, 0 },
};

START_TEST(suggests_a_dump_size)
{
	struct pf_diagnosis diagnosis = { .causes[PF_CAUSE_DUMP_TOO_SMALL] = 1000 };

	diagnosis.dumps_wanted[dumps[_i].wanted / PF_DUMP_CLASS_BYTES] = dumps[_i].curable;
	diagnosis.dumps_wanted[PF_DUMP_CLASSES - 1] = 1000 - dumps[_i].curable;
	ck_assert_uint_eq(pf_diagnosis_suggested_dump(&diagnosis, dumps[_i].recorded),
			  dumps[_i].suggested);
}
END_TEST

static const struct {
	const char *name;
	const char *expected;
} names[] = {
	{ "main", "main" },
	{ "i", "i" }, /* also the mangling of the type int */
	{ "memcpy@GLIBC_2.2.5", "memcpy" },
	{ "_ZN4Tree6insertEi", "Tree::insert" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
	  "std::vector<int, std::allocator<int> >::push_back" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
	{ "_RNvNtCs1234_4demo5parse4line", "demo::parse::line" },
	{ "_ZN4cut", "_ZN4cut" },
};

static const char *const stems[][2] = {
	{ "cycles", "cycles" },
	{ "cycles:Pu", "cycles" },
	{ "cpu_atom/cycles/P", "cycles" },
	{ "cpu/mem-loads,ldlat=30/P", "mem-loads" },
	{ "ibs_op//", "ibs_op" },
	{ "cycles/period=1000/u", "cycles" },
	{ "sched:sched_switch", "sched:sched_switch" },
	{ "cpu/event=0x3c/", "cpu/event=0x3c/" },
};

START_TEST(finds_an_events_stem)
{
	const char *stem;

	ck_assert_uint_eq(pf_event_stem(stems[_i][0], &stem), strlen(stems[_i][1]));
	ck_assert_mem_eq(stem, stems[_i][1], strlen(stems[_i][1]));
}
END_TEST

START_TEST(demangles)
{
	char got[PF_SYMBOL_NAME_SIZE];

	pf_demangle(names[_i].name, got);
	ck_assert_str_eq(got, names[_i].expected);
}
END_TEST

/* Each template argument is a pair of the one before, so the text doubles thirty times. */
START_TEST(cuts_a_name_that_explodes)
{
	char name[512] = "_Z1fI1PIiiE";
	char got[PF_SYMBOL_NAME_SIZE];
	size_t len = strlen(name);

	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTU"; *last; last++)
		len += (size_t)snprintf(name + len, sizeof(name) - len, "S0_IS%c_S%c_E", *last,
					*last);
	snprintf(name + len, sizeof(name) - len, "Evv");
	pf_demangle(name, got);
	ck_assert_uint_eq(strlen(got), PF_SYMBOL_NAME_SIZE - 1);
	ck_assert_ptr_eq(strstr(got, "f<P<int, int>, P<P<int, int>, "), got);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("words");

	ADD_TABLE_TEST(tests, text_stays_text, texts);
	ADD_TABLE_TEST(tests, parses_selectors, selectors);
	ADD_TABLE_TEST(tests, refuses_selectors, bad_selectors);
	ADD_TABLE_TEST(tests, suggests_a_dump_size, dumps);
	ADD_TABLE_TEST(tests, finds_an_events_stem, stems);
	ADD_TABLE_TEST(tests, demangles, names);
	tcase_add_test(tests, cuts_a_name_that_explodes);
	return run_tests("report", tests);
}
