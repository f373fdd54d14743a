#include "truth.h"

#include <inttypes.h>

void truth_write_space(FILE *out, const struct space *space)
{
	fprintf(out, "space %d\n", space->pid);
	for (size_t i = 0; i < space->mapping_count; i++) {
		const struct mapping *mapping = &space->mappings[i];

		if (mapping_is_code(mapping))
			fprintf(out, "code %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n",
				mapping->start, mapping->end, mapping->offset, mapping->path);
	}
}

void truth_write_inheritance(FILE *out, pid_t pid, pid_t parent)
{
	fprintf(out, "inherit %d %d\n", pid, parent);
}

static void write_stack(FILE *out, const struct moment *moment)
{
	fprintf(out, " %llx", moment->registers.rip);
	for (size_t i = moment->callers.count; i--;)
		fprintf(out, ",%" PRIx64, moment->callers.at[i].address);
}

/* The leaf, and the callers whose return addresses lie in a dump taken at `dumped`. */
static size_t frames_in_dump(const struct callers *callers, const struct moment *dumped,
			     size_t dump_size)
{
	/* perf cannot read the last word. */
	uint64_t end = dumped->registers.rsp + dump_size - 8;
	size_t outside = 0;

	while (outside < callers->count && callers->at[outside].slot + 8 > end)
		outside++;
	return 1 + callers->count - outside;
}

/* How many of the outermost callers the recorded chain ends without. */
static size_t frames_past_chain(const struct sample *sample)
{
	const struct callers *callers = &sample->bytes->callers;
	uint64_t chain[LONGEST_CHAIN];
	size_t count = sample_chain(sample, chain), left = callers->count;

	for (size_t i = 1, at = left; i < count && at--;) {
		if (callers->at[at].address + 1 == chain[i]) {
			left = at;
			i++;
		}
	}
	return left;
}

void truth_write_sample(FILE *out, const struct sample *sample)
{
	const struct capture *capture = sample->capture;
	const struct callers *callers = &sample->ip->callers;
	size_t depth = 1 + callers->count, size = sample->spec->dump_size, needed = depth;
	size_t reach = frames_in_dump(callers, sample->ip, size);

	/* Skid moves the end of the dump too, so a stack that does not fit may lose two frames. */
	if (reach < depth || frames_in_dump(callers, sample->registers, size) < depth)
		needed = reach > 2 ? reach - 2 : 1;
	if (sample->spec->graph == GRAPH_FP)
		needed = depth > frames_past_chain(sample) ? depth - frames_past_chain(sample) : 1;
	fprintf(out, "sample %d %d %" PRIu64 " %u %zu %zu", capture->pid, capture->tid,
		capture->time, sample->bytes->instructions_late - sample->ip->instructions_late,
		reach, needed);
	write_stack(out, sample->ip);
	write_stack(out, sample->bytes);
	fputs(" 0", out);
	for (size_t i = callers->count; i--;)
		fprintf(out, ",%" PRIx64, callers->at[i].slot);
	fputc('\n', out);
}
