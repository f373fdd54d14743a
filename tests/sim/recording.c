#include "recording.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "container.h"
#include "truth.h"
#include "vdso.h"

enum {
	SAMPLE_NANOSECONDS = 250000,
	EVENT_NANOSECONDS = 1000,
	SAMPLES_PER_ROUND = 32
};
enum {
	KERNEL_PER_MILLE = 20,
	EMPTY_PER_MILLE = 5,
	MISC_MMAP_BUILD_ID = 1 << 14
};

struct recording {
	struct recording *next;
	struct spec spec;
	struct header header;
	struct container *container;
	FILE *truth;
	struct random random;
	uint64_t samples;
	uint8_t stale[LARGEST_DUMP];
};

static struct recording *unfinished(struct recording *recording)
{
	while (recording && recording->spec.samples &&
	       recording->samples == recording->spec.samples)
		recording = recording->next;
	return recording;
}

/* Other records go to the buffer that is drained last, so they follow samples that need them. */
static struct buffer *side_band(struct recording *recording)
{
	return container_ring(recording->container, recording->spec.cpus - 1);
}

static void end_side_band(struct recording *recording, size_t start, pid_t pid, pid_t tid,
			  uint64_t time)
{
	struct buffer *out = side_band(recording);
	uint64_t type = sample_type(&recording->spec), cpu = recording->spec.cpus - 1;
	uint64_t id = event_id(&recording->spec, 0, cpu);

	put_u32(out, pid);
	put_u32(out, tid);
	put_u64(out, time);
	if (type & PERF_SAMPLE_ID)
		put_u64(out, id);
	if (type & PERF_SAMPLE_STREAM_ID)
		put_u64(out, id);
	if (type & PERF_SAMPLE_CPU)
		put_u64(out, cpu);
	if (type & PERF_SAMPLE_IDENTIFIER)
		put_u64(out, id);
	end_record(out, start);
}

static void put_kernel_mapping(struct recording *recording)
{
	struct buffer *out = side_band(recording);
	size_t start = begin_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	put_u32(out, -1);
	put_u32(out, 0);
	put_u64(out, KERNEL_TEXT);
	put_u64(out, 16 << 20);
	put_u64(out, KERNEL_TEXT);
	put_text(out, "[kernel.kallsyms]_text", 8);
	end_side_band(recording, start, 0, 0, 0);
}

void recordings_add(struct recordings *all, const struct spec *spec, char *const *command)
{
	struct recording *recording = allocate(sizeof(*recording));
	char path[PATH_MAX];

	recording->next = all->first;
	all->first = recording;
	recording->spec = *spec;
	recording->header = (struct header){ .spec = &recording->spec, .command = command };
	recording->container = container_open(&recording->header);
	put_kernel_mapping(recording);
	snprintf(path, sizeof(path), "%s.truth", spec->path);
	recording->truth = spec->no_truth ? NULL : fopen(path, "we");
	if (!spec->no_truth && !recording->truth)
		die("cannot create %s: %s", path, strerror(errno));
}

void recordings_close(struct recordings *all)
{
	while (all->first) {
		struct recording *recording = all->first;

		all->first = recording->next;
		container_close(recording->container);
		if (recording->truth && (ferror(recording->truth) || fclose(recording->truth) != 0))
			die("cannot write %s.truth", recording->spec.path);
		buffer_free(&recording->header.build_ids);
		free(recording);
	}
}

void record_exec(struct recordings *all, const struct task *task, const char *name)
{
	all->time += EVENT_NANOSECONDS;
	for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next)) {
		struct buffer *out = side_band(r);
		size_t start = begin_record(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);

		put_u32(out, task->space->pid);
		put_u32(out, task->tid);
		put_text(out, name, 8);
		end_side_band(r, start, task->space->pid, task->tid, all->time);
	}
}

static void put_task_record(struct recording *recording, uint32_t type, const struct task *task,
			    pid_t parent_tid, uint64_t time)
{
	struct buffer *out = side_band(recording);
	size_t start = begin_record(out, type, 0);

	put_u32(out, task->space->pid);
	put_u32(out, task->parent);
	put_u32(out, task->tid);
	put_u32(out, parent_tid);
	put_u64(out, time);
	end_side_band(recording, start, task->space->pid, task->tid, time);
}

void record_fork(struct recordings *all, const struct task *task, const struct task *parent)
{
	all->time += EVENT_NANOSECONDS;
	for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next)) {
		put_task_record(r, PERF_RECORD_FORK, task, parent->tid, all->time);
		if (r->truth && task->space != parent->space)
			truth_write_inheritance(r->truth, task->space->pid, parent->space->pid);
	}
}

void record_exit(struct recordings *all, const struct task *task)
{
	all->time += EVENT_NANOSECONDS;
	for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next))
		put_task_record(r, PERF_RECORD_EXIT, task, task->parent, all->time);
}

static void put_mapping(struct recording *recording, const struct task *task,
			const struct mapping *mapping, uint64_t time)
{
	const char *permissions = mapping->permissions;
	bool has_id = recording->spec.build_ids == BUILD_IDS_MMAP && mapping->build_id_size &&
		      mapping->inode;
	struct buffer *out = side_band(recording);
	size_t start =
		begin_record(out, PERF_RECORD_MMAP2,
			     PERF_RECORD_MISC_USER | (has_id ? MISC_MMAP_BUILD_ID : 0) |
				     (mapping_is_code(mapping) ? 0 : PERF_RECORD_MISC_MMAP_DATA));

	put_u32(out, task->space->pid);
	put_u32(out, task->tid);
	put_u64(out, mapping->start);
	put_u64(out, mapping->reserved_end - mapping->start);
	put_u64(out, mapping->offset);
	if (has_id) {
		put_u32(out, mapping->build_id_size);
		put_bytes(out, mapping->build_id, BUILD_ID_BYTES);
	} else {
		put_u32(out, mapping->major);
		put_u32(out, mapping->minor);
		put_u64(out, mapping->inode);
		put_u64(out, 0);
	}
	put_u32(out, (permissions[0] == 'r' ? PROT_READ : 0) |
			     (permissions[1] == 'w' ? PROT_WRITE : 0) |
			     (mapping_is_code(mapping) ? PROT_EXEC : 0));
	put_u32(out, permissions[3] == 's' ? MAP_SHARED : MAP_PRIVATE);
	put_text(out, mapping->path, 8);
	end_side_band(recording, start, task->space->pid, task->tid, time);
	if (mapping_is_code(mapping) && mapping->build_id_size)
		header_add_build_id(&recording->header, mapping);
}

void record_mappings(struct recordings *all, const struct task *task)
{
	struct space *space = task->space;
	bool has_new_code = false;

	if (!space_refresh(space))
		return;
	for (size_t i = 0; i < space->mapping_count; i++) {
		const struct mapping *mapping = &space->mappings[i];

		if (!mapping->is_new)
			continue;
		has_new_code |= mapping_is_code(mapping);
		all->time += EVENT_NANOSECONDS;
		for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next))
			put_mapping(r, task, mapping, all->time);
		if (all->build_id_cache && strcmp(mapping->path, "[vdso]") == 0) {
			vdso_save(space, mapping, all->build_id_cache);
			all->build_id_cache = NULL;
		}
	}
	for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next))
		if (r->truth && has_new_code)
			truth_write_space(r->truth, space);
}

static enum sample_mode draw_mode(struct recording *recording)
{
	unsigned draw = random_below(&recording->random, 1000);

	if (!recording->spec.kernel_samples || draw >= KERNEL_PER_MILLE + EMPTY_PER_MILLE)
		return SAMPLE_USER;
	return draw < KERNEL_PER_MILLE ? SAMPLE_KERNEL : SAMPLE_EMPTY;
}

static struct sample plan_sample(struct recording *recording, const struct capture *capture)
{
	const struct spec *spec = &recording->spec;
	struct sample sample = {
		.spec = spec,
		.capture = capture,
		.number = recording->samples++,
		.exact_ip = spec->regime->exact_ip,
		.keeps_late_ip = spec->regime->keeps_late_ip,
		.ip = &capture->at[spec->regime->ip],
		.registers = &capture->at[spec->regime->registers],
		.bytes = &capture->at[spec->regime->bytes],
		.stale = recording->stale,
	};

	sample.mode = draw_mode(recording);
	sample.cpu = random_below(&recording->random, spec->cpus);
	if (spec->events == EVENTS_HYBRID || spec->events == EVENTS_MIXED)
		sample.event = random_below(&recording->random, 2);
	bool is_imprecise = spec->events == EVENTS_MIXED && sample.event == 1;

	if (is_imprecise || sample.mode == SAMPLE_KERNEL)
		sample.ip = sample.registers = sample.bytes = &capture->at[SKID_NONE];
	sample.exact_ip &= !is_imprecise;
	return sample;
}

void record_sample(struct recordings *all, struct capture *capture)
{
	all->time += SAMPLE_NANOSECONDS;
	capture->time = all->time;
	for (struct recording *r = unfinished(all->first); r; r = unfinished(r->next)) {
		struct sample sample = plan_sample(r, capture);

		put_sample(container_ring(r->container, sample.cpu), &sample);
		if (r->truth && capture->has_truth && sample.mode == SAMPLE_USER)
			truth_write_sample(r->truth, &sample);
		memcpy(r->stale, sample.registers->stack, sample.registers->stack_size);
		if (r->samples % (1 + SAMPLES_PER_ROUND / r->spec.cpus) == 0)
			container_drain_next(r->container);
	}
}
