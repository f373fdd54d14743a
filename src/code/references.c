#include "code/references.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/fault.h"
#include "code/bindings.h"
#include "code/object_private.h"

#define SHORT_REACH 130

enum opcode {
	OP_TWO_BYTE = 0x0f, /* 0f 8x is a conditional jump */
	OP_PUSH = 0x68,
	OP_SHORT_BRANCH = 0x70,
	OP_LEA = 0x8d,
	OP_MOVE_TO_REG = 0xb8,
	OP_MOVE_TO_ANY = 0xc7,
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
	OP_SHORT_JUMP = 0xeb,
	OP_GROUP_5 = 0xff,
	CALL_VIA_RIP = 0x15,
	JUMP_VIA_RIP = 0x25,
};

/* A target is 2 * (a function's index, or the number of functions + a slot's index) + its kind. */
struct pf_references {
	const uint32_t *first_referrer; /* by target, and one more */
	const uint32_t *referrers;
	const bool *is_address_taken;
};

struct reference {
	uint32_t target;
	uint32_t from;
};

struct scan {
	struct pf_object *object;
	struct pf_function *functions;
	size_t count;
	struct pf_pairs slots;
	bool *is_address_taken;
	struct reference *found;
	size_t found_count;
	size_t found_capacity;
};

typedef uint8_t chunk __attribute__((vector_size(16)));

static void note(struct scan *scan, size_t index, enum pf_reference_kind kind, uint32_t from)
{
	if (PF_RESERVE(scan->found, scan->found_capacity, scan->found_count + 1))
		scan->found[scan->found_count++] =
			(struct reference){ (uint32_t)(2 * index + kind), from };
}

static void note_entry(struct scan *scan, uint64_t vaddr, enum pf_reference_kind kind,
		       uint32_t from)
{
	const struct pf_function *function = pf_function_at(scan->object, vaddr);

	if (function && function->start == vaddr)
		note(scan, (size_t)(function - scan->functions), kind, from);
}

static void note_jump(struct scan *scan, uint64_t vaddr, uint32_t from)
{
	const struct pf_function *function = pf_function_covers(&scan->functions[from], vaddr)
						     ? NULL
						     : pf_function_at(scan->object, vaddr);

	if (function)
		note(scan, (size_t)(function - scan->functions), PF_BY_JUMP, from);
}

static void note_slot(struct scan *scan, uint64_t vaddr, enum pf_reference_kind kind, uint32_t from)
{
	struct pf_pairs slot = pf_pairs_find(scan->slots, vaddr);

	if (slot.count)
		note(scan, scan->count + (size_t)(slot.items - scan->slots.items), kind, from);
}

static void note_pointer(struct scan *scan, uint64_t vaddr)
{
	const struct pf_function *function = pf_function_at(scan->object, vaddr);

	if (function && function->start == vaddr)
		scan->is_address_taken[function - scan->functions] = true;
}

static uint64_t relative(const uint8_t *displacement, uint64_t its_vaddr)
{
	return its_vaddr + 4 + (uint64_t)(int32_t)pf_load_u32(displacement);
}

/* The immediate follows ModRM, and perhaps SIB and a displacement. */
static void note_stored_pointer(struct scan *scan, const uint8_t *at, size_t left)
{
	static const uint8_t distances[] = { 2, 3, 4, 6, 7 };

	for (size_t i = 0; i < PF_ARRAY_SIZE(distances) && distances[i] + 4U <= left; i++)
		note_pointer(scan, pf_load_u32(at + distances[i]));
}

static void examine(struct scan *scan, const uint8_t *at, size_t left, uint64_t vaddr,
		    uint32_t from)
{
	if (left < 5)
		return;
	if (at[0] == OP_CALL)
		note_entry(scan, relative(at + 1, vaddr + 1), PF_BY_CALL, from);
	else if (at[0] == OP_JUMP)
		note_jump(scan, relative(at + 1, vaddr + 1), from);
	else if (at[0] == OP_MOVE_TO_ANY)
		note_stored_pointer(scan, at, left);
	else if (at[0] != OP_TWO_BYTE && at[0] != OP_GROUP_5 && at[0] != OP_LEA)
		note_pointer(scan, pf_load_u32(at + 1));
	else if (left < 6)
		return;
	else if (at[0] == OP_TWO_BYTE)
		note_jump(scan, relative(at + 2, vaddr + 2), from);
	else if (at[0] == OP_GROUP_5)
		note_slot(scan, relative(at + 2, vaddr + 2),
			  at[1] == CALL_VIA_RIP ? PF_BY_CALL : PF_BY_JUMP, from);
	else
		note_pointer(scan, relative(at + 2, vaddr + 2));
}

/* All ones in each byte at which an instruction with a 32-bit target may start. */
static chunk find_opcodes(const uint8_t window[sizeof(chunk) + 1], bool has_absolute)
{
	chunk first;
	chunk second;

	memcpy(&first, window, sizeof(first));
	memcpy(&second, window + 1, sizeof(second));

	chunk found = (chunk)((first == OP_CALL) | (first == OP_JUMP) |
			      ((first == OP_TWO_BYTE) & ((second & 0xf0) == 0x80)) |
			      ((first == OP_GROUP_5) &
			       ((second == CALL_VIA_RIP) | (second == JUMP_VIA_RIP))) |
			      ((first == OP_LEA) & ((second & 0xc7) == 0x05)));

	if (has_absolute)
		found |= (chunk)(((first & 0xf8) == OP_MOVE_TO_REG) | (first == OP_PUSH) |
				 ((first == OP_MOVE_TO_ANY) & ((second & 0x38) == 0)));
	return found;
}

static chunk find_short_jumps(const uint8_t window[sizeof(chunk) + 1])
{
	chunk first;

	memcpy(&first, window, sizeof(first));
	return (chunk)((first == OP_SHORT_JUMP) | ((first & 0xf0) == OP_SHORT_BRANCH));
}

/* The lowest bit of each byte, with those of the second half next to those of the first. */
static uint64_t bits_of(chunk found)
{
	uint64_t halves[2] = { 0 };

	found &= 1;
	memcpy(halves, &found, sizeof(halves));
	return halves[0] | halves[1] << 1;
}

static size_t first_byte_in(uint64_t bits)
{
	size_t bit = (size_t)__builtin_ctzll(bits);

	return bit / 8 + bit % 2 * 8;
}

static void scan_function(struct scan *scan, uint32_t index)
{
	const struct pf_function *function = &scan->functions[index];
	size_t len;
	const uint8_t *code = pf_object_bytes(scan->object, function->start, function->size, &len);

	for (size_t base = 0; base < len; base += sizeof(chunk)) {
		uint8_t tail[sizeof(chunk) + 1] = { 0 };
		const uint8_t *window = len - base < sizeof(tail)
						? memcpy(tail, code + base, len - base)
						: code + base;

		for (uint64_t bits = bits_of(find_opcodes(window, !scan->object->is_relocatable));
		     bits; bits &= bits - 1) {
			size_t at = base + first_byte_in(bits);

			examine(scan, code + at, len - at, function->start + at, index);
		}
		/* A short jump reaches another function only from near either end. */
		if (base >= SHORT_REACH && len - base >= SHORT_REACH + sizeof(chunk))
			continue;
		for (uint64_t bits = bits_of(find_short_jumps(window)); bits; bits &= bits - 1) {
			size_t at = first_byte_in(bits);
			uint64_t offset = base + at + 2 + (uint64_t)(int8_t)window[at + 1];

			if (offset >= len && base + at + 2 <= len)
				note_entry(scan, function->start + offset, PF_BY_JUMP, index);
		}
	}
}

/* Pointers in data, and the addends of relocations that put them there. */
static void scan_section(struct scan *scan, const char *name)
{
	GElf_Shdr header;
	size_t len = 0;
	const uint8_t *bytes = NULL;

	pthread_mutex_lock(&scan->object->elf_lock);
	if (pf_section_find(scan->object->elf, name, &header))
		bytes = pf_object_bytes(scan->object, header.sh_addr, header.sh_size, &len);
	pthread_mutex_unlock(&scan->object->elf_lock);
	for (size_t at = 0; at + 8 <= len; at += 8)
		note_pointer(scan, pf_load_u64(bytes + at));
}

static void scan_object(struct scan *scan)
{
	static const char *const sections[] = { ".data",       ".data.rel.ro", ".got",
						".init_array", ".fini_array",  ".rela.dyn" };

	for (uint32_t i = 0; i < scan->count; i++)
		scan_function(scan, i);
	pf_fault_poll();
	for (size_t i = 0; i < PF_ARRAY_SIZE(sections); i++)
		scan_section(scan, sections[i]);
	if (!scan->object->is_relocatable)
		scan_section(scan, ".rodata");
	pf_pages_release(scan->object->pages);
}

/* Each target's referrers are in order, so their repeats are neighbours. */
static void drop_repeats(uint32_t *first, size_t target_count, uint32_t *referrers)
{
	uint32_t count = 0;

	for (size_t target = 0; target < target_count; target++) {
		uint32_t at = first[target];

		for (first[target] = count; at < first[target + 1]; at++)
			if (count == first[target] || referrers[count - 1] != referrers[at])
				referrers[count++] = referrers[at];
	}
	first[target_count] = count;
}

/* A counting sort by target. */
static struct pf_references *keep(const struct scan *scan)
{
	struct pf_memo *memo = &scan->object->points;
	size_t target_count = 2 * (scan->count + scan->slots.count);
	uint32_t *first = pf_memo_allocate(memo, (target_count + 2) * sizeof(*first));

	if (!first)
		return NULL;
	memset(first, 0, (target_count + 2) * sizeof(*first));
	for (size_t i = 0; i < scan->found_count; i++)
		first[scan->found[i].target + 2]++;
	for (size_t i = 0; i < target_count; i++)
		first[i + 2] += first[i + 1];

	uint32_t *referrers = calloc((size_t)first[target_count + 1] + 1, sizeof(*referrers));

	if (!referrers)
		return NULL;
	for (size_t i = 0; i < scan->found_count; i++)
		referrers[first[scan->found[i].target + 1]++] = scan->found[i].from;
	drop_repeats(first, target_count, referrers);

	struct pf_references kept = {
		first,
		pf_memo_keep(memo, referrers, first[target_count] * sizeof(*referrers)),
		pf_memo_keep(memo, scan->is_address_taken, scan->count * sizeof(bool)),
	};

	free(referrers);
	return kept.referrers && kept.is_address_taken ? pf_memo_keep(memo, &kept, sizeof(kept))
						       : NULL;
}

static void build_references(void *owner)
{
	struct pf_object *object = owner;
	struct scan scan = { .object = object, .slots = pf_object_bindings(object)->name_of_slot };

	scan.functions = pf_object_functions(object, &scan.count);
	if (scan.count == 0)
		return;

	scan.is_address_taken = calloc(scan.count, sizeof(*scan.is_address_taken));
	if (scan.is_address_taken) {
		scan_object(&scan);
		object->references = keep(&scan);
	}
	free(scan.found);
	free(scan.is_address_taken);
}

static const struct pf_references *references_of(struct pf_object *object)
{
	pf_lazy_need(&object->lazy_references, object, build_references);
	return object->references;
}

static struct pf_referrers referrers_of(struct pf_object *object, size_t index,
					enum pf_reference_kind kind)
{
	const struct pf_references *references = references_of(object);

	if (!references)
		return (struct pf_referrers){ 0 };

	const uint32_t *first = &references->first_referrer[2 * index + kind];

	return (struct pf_referrers){ object->functions, references->referrers + first[0],
				      first[1] - first[0] };
}

struct pf_referrers pf_function_referrers(const struct pf_function *function,
					  enum pf_reference_kind kind)
{
	return referrers_of(function->object, (size_t)(function - function->object->functions),
			    kind);
}

struct pf_referrers pf_slot_referrers(struct pf_object *object, uint64_t slot,
				      enum pf_reference_kind kind)
{
	struct pf_pairs slots = pf_object_bindings(object)->name_of_slot;
	struct pf_pairs found = pf_pairs_find(slots, slot);
	size_t function_count;

	if (!found.count)
		return (struct pf_referrers){ 0 };
	pf_object_functions(object, &function_count);
	return referrers_of(object, function_count + (size_t)(found.items - slots.items), kind);
}

bool pf_function_is_address_taken(const struct pf_function *function)
{
	const struct pf_references *references = references_of(function->object);

	return !references || references->is_address_taken[function - function->object->functions];
}
