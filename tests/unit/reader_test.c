#include "perfdata/reader.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfdata/window.h"
#include "support.h"

#define SAMPLES 300
#define SAMPLE_SIZE 8200
#define FIRST_SAMPLE (PF_PIPE_HEADER_SIZE + PF_RECORD_HEADER_SIZE + PERF_ATTR_SIZE_VER0)

static int fd;
static char path[32];
static struct pf_input *input;
static struct pf_reader *reader;

static void put(const void *bytes, size_t size)
{
	ck_assert(write(fd, bytes, size) == (ssize_t)size);
}

static void put_attr(void)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER0,
					.sample_type = PERF_SAMPLE_IP };
	uint8_t header[PF_RECORD_HEADER_SIZE];

	pf_record_put_header(header, PF_RECORD_ATTR, 0, sizeof(header) + attr.size);
	put(header, sizeof(header));
	put(&attr, attr.size);
}

/* Pipe format in a file. Each sample is filled with its number. */
static void make_recording(void)
{
	uint8_t sample[SAMPLE_SIZE];

	fd = memfd_create("recording", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	put(PF_MAGIC "\x10\0\0\0\0\0\0", PF_PIPE_HEADER_SIZE);
	put_attr();
	for (int i = 0; i < SAMPLES; i++) {
		memset(sample, i, sizeof(sample));
		pf_record_put_header(sample, PERF_RECORD_SAMPLE, 0, sizeof(sample));
		put(sample, sizeof(sample));
	}
}

static void clean_up(void)
{
	pf_reader_destroy(reader);
	pf_input_close(input);
	close(fd);
}

static void start(struct pf_reader_options options)
{
	options.first_pass = true;
	expect_ok(pf_input_open(path, &input));
	expect_ok(pf_reader_create(input, &options, &reader));
}

static struct pf_error *count_samples(size_t *ret)
{
	static uint8_t whole[UINT16_MAX];
	struct pf_record record;
	struct pf_error *err;

	for (*ret = 0; !(err = pf_reader_next(reader, &record)) && record.bytes;) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		err = pf_reader_copy(reader, &record, whole);
		if (err)
			break;
		ck_assert_uint_eq(record.offset, FIRST_SAMPLE + *ret * SAMPLE_SIZE);
		ck_assert_uint_eq(whole[SAMPLE_SIZE - 1], (uint8_t)*ret);
		++*ret;
	}
	return err;
}

START_TEST(skimming_sees_the_same_records)
{
	size_t count;

	start((struct pf_reader_options){ .skim = _i });
	expect_ok(count_samples(&count));
	ck_assert_uint_eq(count, SAMPLES);
}
END_TEST

START_TEST(a_file_that_shrinks_is_an_error_even_when_salvaging)
{
	size_t count;

	start((struct pf_reader_options){ .skim = _i, .salvage = true });
	ck_assert_int_eq(ftruncate(fd, PF_MIB), 0);
	expect_error(count_samples(&count), PF_ERR_OS);
}
END_TEST

static const size_t cuts[] = { 3, 7, 8, 79, SAMPLE_SIZE - 1 };

START_TEST(a_cut_names_its_record)
{
	const size_t offset = FIRST_SAMPLE + 100 * SAMPLE_SIZE;
	size_t count;

	ck_assert_int_eq(ftruncate(fd, (off_t)(offset + cuts[_i])), 0);
	start((struct pf_reader_options){ .skim = _i % 2 });

	struct pf_error *err = count_samples(&count);

	ck_assert(err && err->file_off == offset && strstr(err->message, "101 good records"));
	expect_error(err, PF_ERR_TRUNCATED);
}
END_TEST

START_TEST(salvage_counts_the_loss)
{
	size_t count;

	ck_assert_int_eq(ftruncate(fd, (off_t)(FIRST_SAMPLE + 100 * SAMPLE_SIZE + cuts[_i])), 0);
	start((struct pf_reader_options){ .salvage = true });
	expect_ok(count_samples(&count));
	ck_assert_uint_eq(count, 100);
	ck_assert_uint_eq(pf_reader_losses(reader)->damaged_bytes, cuts[_i]);
}
END_TEST

START_TEST(records_line_up_in_a_lent_buffer)
{
	static uint8_t buffer[PF_WINDOW_SIZE];
	struct pf_record record;

	start((struct pf_reader_options){ 0 });
	for (int turn = 0; turn < 3; turn++) {
		pf_reader_lend(reader, buffer);
		for (size_t len = 0; len < PF_WINDOW_SPAN; len += record.size) {
			expect_ok(pf_reader_next(reader, &record));
			ck_assert_ptr_eq(record.bytes, buffer + len);
		}
		pf_reader_lend(reader, NULL);
	}
}
END_TEST

START_TEST(refuses_too_many_events)
{
	size_t count;

	for (int i = 0; i < PF_MAX_EVENTS; i++)
		put_attr();
	start((struct pf_reader_options){ .salvage = true });
	expect_error(count_samples(&count), PF_ERR_LIMIT);
	ck_assert_uint_eq(input->events.count, PF_MAX_EVENTS);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("records");

	tcase_add_checked_fixture(tests, make_recording, clean_up);
	tcase_add_loop_test(tests, skimming_sees_the_same_records, 0, 2);
	tcase_add_loop_test(tests, a_file_that_shrinks_is_an_error_even_when_salvaging, 0, 2);
	ADD_TABLE_TEST(tests, a_cut_names_its_record, cuts);
	ADD_TABLE_TEST(tests, salvage_counts_the_loss, cuts);
	tcase_add_test(tests, records_line_up_in_a_lent_buffer);
	tcase_add_test(tests, refuses_too_many_events);
	return run_tests("reader", tests);
}
