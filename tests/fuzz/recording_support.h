/* Runs the whole of pf_run() on bytes in memory, for the container and sample fuzzers. */
#ifndef PF_TESTS_FUZZ_RECORDING_SUPPORT_H
#define PF_TESTS_FUZZ_RECORDING_SUPPORT_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/run.h"

#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0 : (fprintf(stderr, "does not hold: %s\n", #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct bytes {
	uint8_t *data; /* NULL if the run failed */
	size_t size;
};

struct trial {
	struct pf_finder *finder;
	struct pf_run_options run;
	bool streams_in;
	bool streams_out; /* and so gives no bytes back */
	bool verify;
};

static inline struct bytes read_file(const char *path)
{
	struct stat st;
	int fd = open(path, O_RDONLY);

	REQUIRE(fd >= 0 && fstat(fd, &st) == 0);

	struct bytes bytes = { malloc((size_t)st.st_size + 1), (size_t)st.st_size };

	REQUIRE(bytes.data && read(fd, bytes.data, bytes.size) == st.st_size);
	close(fd);
	return bytes;
}

static inline int open_input(const uint8_t *data, size_t size, bool as_stream)
{
	const size_t pipe_capacity = 65536;
	int ends[2];

	if (as_stream && size <= pipe_capacity) {
		REQUIRE(pipe(ends) == 0);
	} else {
		ends[0] = memfd_create("input", 0);
		ends[1] = dup(ends[0]);
	}
	REQUIRE(write(ends[1], data, size) == (ssize_t)size);
	close(ends[1]);
	return ends[0];
}

/* An output exists if and only if the run succeeds. */
static inline struct bytes run_trial(struct trial trial, const uint8_t *data, size_t size)
{
	struct bytes output = { 0 };
	struct pf_binaries *binaries;
	struct pf_report *report;
	char input_path[32];
	char output_path[32];
	int fd = open_input(data, size, trial.streams_in);

	snprintf(input_path, sizeof(input_path), "/proc/self/fd/%d", fd);
	snprintf(output_path, sizeof(output_path), "output-%d", (int)getpid());
	trial.run.input = input_path;
	trial.run.output = trial.streams_out ? "/dev/null" : output_path;
	trial.run.jobs = 1;
	trial.run.engine.min_confidence = PF_DEFAULT_MIN_CONFIDENCE;
	REQUIRE(!pf_binaries_create(trial.finder, &binaries));
	REQUIRE(!pf_report_create(&(struct pf_report_options){ .verify = trial.verify }, binaries,
				  &report));

	struct pf_error *err = pf_run(&trial.run, binaries, report);

	if (!err)
		REQUIRE(!pf_report_finish(report));
	if (!err && !trial.streams_out)
		output = read_file(output_path);
	REQUIRE((unlink(output_path) == 0) == (output.data != NULL));
	pf_error_destroy(err);
	pf_report_destroy(report);
	pf_binaries_destroy(binaries);
	close(fd);
	return output;
}

#endif
