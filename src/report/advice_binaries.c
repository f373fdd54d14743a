/* Advice on binaries that are missing, or may not be the recorded ones. */
#include <errno.h>
#include <string.h>

#include "report/adviser.h"
#include "report/cure.h"

#define BINARIES_NAMED 20
#define SHORT_ID "%.12s"

static bool is_missed(const struct pf_binary_report *used)
{
	return used->counts.unchecked || used->counts.kept_dump;
}

static void describe_cost(const struct pf_binary_counts *counts, char *ret, size_t size)
{
	if (counts->unchecked && counts->kept_dump)
		snprintf(ret, size, SAMPLES " unchecked, %" PRIu64 " not resolved",
			 COUNT(counts->unchecked), counts->kept_dump);
	else if (counts->unchecked)
		snprintf(ret, size, SAMPLES " unchecked", COUNT(counts->unchecked));
	else
		snprintf(ret, size, SAMPLES " not resolved", COUNT(counts->kept_dump));
}

static void advise_on_absent_binary(struct pf_adviser *adviser, const struct pf_binary_info *info,
				    const char *id, const char *cost)
{
	if (strcmp(info->path, "[vdso]") == 0)
		pf_advise(adviser, WARNING, "missing_object",
			  "the recording kernel's [vdso] not found, %s: repair on the recording "
			  "host, or give --buildid-dir a copy of its ~/.debug",
			  cost);
	else if (pf_path_is_deleted(info->path) && !info->build_id.len)
		pf_advise(adviser, WARNING, "missing_object",
			  "%s has no name on disk any more, %s: %s", info->path, cost,
			  PF_DELETED_CURE);
	else if (info->finding.download_errno)
		pf_advise(adviser, WARNING, "missing_object",
			  "%s (build-id " SHORT_ID
			  ") not found, and debuginfod failed (%s), %s: check DEBUGINFOD_URLS, or "
			  "try --symfs or --buildid-dir",
			  info->path, id,
			  info->finding.download_errno == ENOENT
				  ? "no server has it"
				  : strerror(info->finding.download_errno),
			  cost);
	else if (info->build_id.len)
		pf_advise(adviser, WARNING, "missing_object",
			  "%s (build-id " SHORT_ID
			  ") not found, %s: try --symfs, --buildid-dir or --debuginfod",
			  info->path, id, cost);
	else
		pf_advise(adviser, WARNING, "missing_object",
			  "%s not found, %s: give --symfs a directory that holds it", info->path,
			  cost);
}

static void advise_on_missed_binary(struct pf_adviser *adviser, const struct pf_binary_report *used)
{
	const struct pf_binary_info *info = used->info;
	const struct pf_finding *finding = &info->finding;
	char id[PF_BUILD_ID_HEX_SIZE];
	char cost[96];

	pf_build_id_hex(&info->build_id, id);
	describe_cost(&used->counts, cost, sizeof(cost));
	switch (finding->status) {
	case PF_BINARY_UNUSED:
	case PF_BINARY_MISSING:
		advise_on_absent_binary(adviser, info, id, cost);
		break;
	case PF_BINARY_MISMATCHED:
		pf_advise(adviser, WARNING, "mismatched_object",
			  "%s is not the recorded build (build-id mismatch: " SHORT_ID
			  ", recorded " SHORT_ID "), %s: give the recorded one with --symfs or "
			  "--buildid-dir, or record again",
			  finding->file, finding->detail[0] ? finding->detail : "none", id, cost);
		break;
	case PF_BINARY_REBUILT:
		pf_advise(adviser, WARNING, "rebuilt_object",
			  "%s seems to have been rebuilt since the recording (%s), %s: give the "
			  "recorded build with --symfs (or --symfs /, if this is a copy of it), or "
			  "record again",
			  finding->file ? finding->file : info->path, finding->detail, cost);
		break;
	case PF_BINARY_UNREADABLE:
		pf_advise(adviser, WARNING, "unreadable_object",
			  "%s cannot be used (%s), %s: give a readable copy with --symfs",
			  info->path, finding->detail, cost);
		break;
	case PF_BINARY_VERIFIED:
	case PF_BINARY_UNVERIFIED:
		pf_advise(adviser, WARNING, "mismatched_object",
			  "%s has no code where the recording maps it, %s: give the recorded build "
			  "with --symfs, or record again",
			  info->path, cost);
		break;
	}
}

static void advise_on_unverified(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const char *first = NULL;
	uint64_t samples = 0;
	size_t others = 0;
	char more[48] = "";

	for (size_t i = 0; i < report->used_count; i++) {
		if (report->used[i].info->finding.status != PF_BINARY_UNVERIFIED)
			continue;
		samples += report->used[i].counts.samples;
		if (first)
			others++;
		else
			first = pf_base_name(report->used[i].info->path);
	}
	if (others)
		snprintf(more, sizeof(more), " and %zu more", others);
	if (first)
		pf_advise(adviser, NOTE, "unverified_object",
			  "%s%s (" SAMPLES ") used unverified, as the recording has no build-id to "
			  "check: repair before any is rebuilt, or record to a file without -z",
			  first, more, COUNT(samples));
}

/* A chain is of little use without names. */
static void advise_on_unnamed(struct pf_adviser *adviser)
{
	const struct pf_binaries *binaries = adviser->report->binaries;

	for (size_t i = 0; i < pf_binaries_count(binaries); i++) {
		const struct pf_binary_info *info = pf_binary_info(pf_binaries_at(binaries, i));

		if (!info->finding.object || !info->finding.is_in_process)
			continue;
		pf_advise(adviser, NOTE, "in_process",
			  "%s was read from a running process; perf may show no names in it, and "
			  "none once that has ended: keep them with --pprof or --flamegraph",
			  info->path);
		return;
	}
}

void pf_advise_on_binaries(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_sample_counts *total = adviser->total;
	size_t missed = 0;

	for (; missed < report->used_count && is_missed(&report->used[missed]); missed++) {
		if (missed < BINARIES_NAMED)
			advise_on_missed_binary(adviser, &report->used[missed]);
	}
	if (missed > BINARIES_NAMED)
		pf_advise(adviser, WARNING, "more_objects",
			  "%zu more binaries are not available: --json lists them all",
			  missed - BINARIES_NAMED);
	if (2 * total->reasons[PF_REASON_MISSING_OBJECT] > total->precise)
		pf_advise(adviser, WARNING, "at_risk",
			  "this recording is at risk: precise samples often unwind wrongly, and "
			  "without the binaries these cannot be checked; repair it on the "
			  "recording host, or record with -e cycles, which avoids the problem");
	advise_on_unverified(adviser);
	advise_on_unnamed(adviser);
}
