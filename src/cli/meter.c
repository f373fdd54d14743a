#include "cli/meter.h"

#include <math.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "report/text.h"

#define QUIET_SECONDS 1.0
#define TERMINAL_INTERVAL 0.2
#define LOG_INTERVAL 1.0
#define USUAL_WIDTH 100
#define WIPE_LINE "\r\033[K"

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

bool pf_meter_start(const struct pf_options *options, size_t index, struct pf_meter *ret)
{
	const char *name = pf_base_name(options->inputs[index]);

	*ret = (struct pf_meter){ .on_terminal = isatty(STDERR_FILENO), .pass_start = now() };
	ret->next_time = ret->pass_start + (options->progress ? 0 : QUIET_SECONDS);
	if (options->input_count > 1)
		snprintf(ret->label, sizeof(ret->label), "[%zu/%zu] %.40s", index + 1,
			 options->input_count, name);
	else
		snprintf(ret->label, sizeof(ret->label), "%.40s", name);
	if (options->no_progress || options->progress)
		return !options->no_progress;
	/* What reads the pipe, such as perf report, may be drawing on the same terminal. */
	return ret->on_terminal && !options->quiet && !pf_is_standard_stream(options->output);
}

static void describe(const struct pf_meter *meter, const struct pf_progress *progress, double time,
		     char *ret, size_t size)
{
	const char *verb = progress->scanning ? "reading" : "repairing";
	double rate = (double)progress->done / PF_MAX(time - meter->pass_start, 1e-3);
	char amount[PF_SIZE_TEXT_SIZE];
	char speed[PF_SIZE_TEXT_SIZE];

	pf_size_text(rate, speed);
	if (!progress->done || progress->done > progress->total) {
		snprintf(ret, size, "%s: %s, %s so far, %s/s", meter->label, verb,
			 pf_size_text((double)progress->done, amount), speed);
		return;
	}
	long left = lround((double)(progress->total - progress->done) / rate);
	snprintf(ret, size, "%s: %s, %.0f%% of %s, %s/s, %ld:%02ld left", meter->label, verb,
		 pf_percent(progress->done, progress->total),
		 pf_size_text((double)progress->total, amount), speed, left / 60, left % 60);
}

void pf_meter_update(void *context, const struct pf_progress *progress)
{
	struct pf_meter *meter = context;
	double time = now();
	char line[256];

	if (meter->scanning && !progress->scanning)
		meter->pass_start = time;
	meter->scanning = progress->scanning;
	if (time < meter->next_time)
		return;
	meter->next_time = time + (meter->on_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL);
	describe(meter, progress, time, line, sizeof(line));
	if (!meter->on_terminal) {
		pf_print_line(stderr, "%s", line);
		return;
	}
	/* A line that wraps cannot be wiped. */
	line[PF_MIN(pf_terminal_width(stderr), sizeof(line)) - 1] = '\0';
	fputs(WIPE_LINE, stderr);
	pf_text_write(stderr, line, PF_TEXT_PLAIN);
	fflush(stderr);
	meter->shown = true;
}

void pf_meter_stop(struct pf_meter *meter)
{
	if (meter->shown)
		fputs(WIPE_LINE, stderr);
	fflush(stderr);
}

size_t pf_terminal_width(FILE *stream)
{
	struct winsize window;

	return ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col
										: USUAL_WIDTH;
}
