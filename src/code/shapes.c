#include "code/shapes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "code/object_private.h"

#define MAX_HEAD 5
#define KEY_BITS (8 * MAX_HEAD + 1)
#define KEY_MASK ((UINT64_C(1) << KEY_BITS) - 1)
#define MAX_AMOUNT 127
#define ENTRY_BITS 16

/* An entry has the key in its low bits, and this in the rest. */
struct packed {
	unsigned len : 4;
	unsigned transfer : 3;
	unsigned effect : 4;
	unsigned form : 3;
	unsigned is_padding : 1;
	signed amount : 8;
};

/* They are facts of x86, so one table serves all objects and threads. */
static atomic_uint_fast64_t entries[1 << ENTRY_BITS];

/* The head, and a bit above it that gives its length. */
static uint64_t key_of(uint64_t bytes, unsigned head_len)
{
	uint64_t end = UINT64_C(1) << 8 * head_len;

	return (bytes & (end - 1)) | end;
}

static atomic_uint_fast64_t *entry_for(uint64_t key)
{
	return &entries[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ENTRY_BITS)];
}

/* No head is the start of another. A longer key would hold an address, and miss the CPU's cache. */
static bool recall(uint64_t bytes, struct pf_insn_shape *ret)
{
#pragma GCC unroll 5
	for (uint8_t head_len = 1; head_len <= MAX_HEAD; head_len++) {
		uint64_t key = key_of(bytes, head_len);
		uint64_t entry = atomic_load_explicit(entry_for(key), memory_order_relaxed);
		uint32_t bits = (uint32_t)(entry >> KEY_BITS);
		struct packed packed;

		if ((entry & KEY_MASK) != key)
			continue;
		memcpy(&packed, &bits, sizeof(packed));
		*ret = (struct pf_insn_shape){
			.len = packed.len,
			.head_len = head_len,
			.address_at = head_len,
			.is_padding = packed.is_padding,
			.form = packed.form,
			.transfer = packed.transfer,
			.effect = packed.effect,
			.amount = packed.amount,
		};
		return true;
	}
	return false;
}

static bool decode_and_remember(const uint8_t *code, size_t len, uint64_t vaddr,
				struct pf_insn *ret)
{
	struct pf_insn_shape shape;

	if (!pf_insn_shape_of(code, len, &shape))
		return false;
	pf_insn_from_shape(&shape, code, vaddr, ret);
	if (len < sizeof(uint64_t) || shape.head_len > MAX_HEAD || abs(shape.amount) > MAX_AMOUNT)
		return true;

	struct packed packed = { shape.len,  shape.transfer,   shape.effect,
				 shape.form, shape.is_padding, shape.amount };
	uint64_t key = key_of(pf_load_u64(code), shape.head_len);
	uint32_t bits;

	memcpy(&bits, &packed, sizeof(bits));
	atomic_store_explicit(entry_for(key), (uint64_t)bits << KEY_BITS | key,
			      memory_order_relaxed);
	return true;
}

bool pf_shapes_decode(const uint8_t *code, size_t len, uint64_t vaddr, struct pf_insn *ret)
{
	struct pf_insn_shape shape;

	if (len < sizeof(uint64_t) || !recall(pf_load_u64(code), &shape) || shape.len > len)
		return decode_and_remember(code, len, vaddr, ret);
	pf_insn_from_shape(&shape, code, vaddr, ret);
	return true;
}

bool pf_insn_at(const struct pf_object *object, uint64_t vaddr, struct pf_insn *ret)
{
	size_t len;
	const uint8_t *code = pf_object_bytes(object, vaddr, PF_INSN_MAX_LEN, &len);

	return pf_shapes_decode(code, len, vaddr, ret);
}

uint64_t pf_insn_address_taken(const struct pf_object *object, uint64_t vaddr,
			       const struct pf_insn *insn)
{
	size_t len;
	const uint8_t *code = pf_object_bytes(object, vaddr, insn->len, &len);

	if (insn->reference || object->is_relocatable || len <= sizeof(uint32_t) ||
	    insn->transfer != PF_TRANSFER_NONE)
		return insn->reference;
	return pf_load_u32(code + len - sizeof(uint32_t));
}
