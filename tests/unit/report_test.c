#include <string.h>

#include "report/counts.h"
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

/* Of 1000 precise samples. */
static const struct {
	unsigned short_dumps;
	uint32_t wanted, recorded, suggested;
} dumps[] = {
	{ 0, 0, 8192, 0 },	     { 10, 12400, 8192, 0 },	   { 500, 8200, 8192, 16384 },
	{ 500, 12400, 8192, 32768 }, { 500, 900000, 8192, 65528 }, { 500, 600, 512, 8192 },
};

START_TEST(suggests_a_dump_size)
{
	struct pf_counts halves[2] = { 0 };

	for (unsigned i = 0; i < 1000; i++) {
		struct pf_judgement judgement = { .reason = i < dumps[_i].short_dumps
								    ? PF_REASON_DUMP_TOO_SMALL
								    : PF_REASON_SOUND,
						  .dump_wanted = dumps[_i].wanted };

		pf_counts_add_sample(&halves[i % 2],
				     &(struct pf_sample_result){ .judgement = &judgement });
	}
	pf_counts_merge(&halves[0], &halves[1]);
	ck_assert_uint_eq(pf_counts_verdict(&halves[0], PF_CONSISTENT), 1000);
	ck_assert_uint_eq(pf_counts_suggested_dump(&halves[0], dumps[_i].recorded),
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
	ADD_TABLE_TEST(tests, demangles, names);
	tcase_add_test(tests, cuts_a_name_that_explodes);
	return run_tests("report", tests);
}
