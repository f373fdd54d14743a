#include "code/shapes.h"

#include <string.h>

#include "base/bytes.h"
#include "code/object_private.h"

#define MAX_HEAD 5
#define KEY_BITS (8 * MAX_HEAD + 1)
#define KEY_MASK ((UINT64_C(1) << KEY_BITS) - 1)
#define MAX_AMOUNT 127

/* An entry has the key in its low bits, and this in the rest. */
struct packed {
	unsigned len : 4;
	unsigned transfer : 3;
	unsigned effect : 4;
	unsigned form : 3;
	unsigned is_padding : 1;
	signed amount : 8;
};

/* The head, and a bit above it that gives its length. */
static uint64_t key_of(uint64_t bytes, unsigned head_len)
{
	uint64_t end = UINT64_C(1) << 8 * head_len;

	return (bytes & (end - 1)) | end;
}

static atomic_uint_fast64_t *entry_for(struct pf_shapes *shapes, uint64_t key)
{
	return &shapes->entries[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PF_SHAPE_BITS)];
}

/* No head is the start of another, so at most one length is found. All are tried, as that takes
 * less time than a mispredicted branch. */
static bool recall(struct pf_shapes *shapes, uint64_t bytes, struct pf_insn_shape *ret)
{
	uint64_t found = 0;

#pragma GCC unroll 5
	for (unsigned head_len = 1; head_len <= MAX_HEAD; head_len++) {
		uint64_t key = key_of(bytes, head_len);
		uint64_t entry = atomic_load_explicit(entry_for(shapes, key), memory_order_relaxed);

		found |= entry & -(uint64_t)((entry & KEY_MASK) == key);
	}
	if (!found)
		return false;

	uint8_t head_len = (uint8_t)((63 - __builtin_clzll(found & KEY_MASK)) / 8);
	uint32_t bits = (uint32_t)(found >> KEY_BITS);
	struct packed packed;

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

static void remember(struct pf_shapes *shapes, uint64_t bytes, const struct pf_insn_shape *shape)
{
	if (shape->head_len > MAX_HEAD || shape->amount > MAX_AMOUNT || shape->amount < -MAX_AMOUNT)
		return;

	struct packed packed = { shape->len,  shape->transfer,	 shape->effect,
				 shape->form, shape->is_padding, shape->amount };
	uint64_t key = key_of(bytes, shape->head_len);
	uint32_t bits;

	memcpy(&bits, &packed, sizeof(bits));
	atomic_store_explicit(entry_for(shapes, key), (uint64_t)bits << KEY_BITS | key,
			      memory_order_relaxed);
}

bool pf_shapes_decode(struct pf_shapes *shapes, const uint8_t *code, size_t len, uint64_t vaddr,
		      struct pf_insn *ret)
{
	struct pf_insn_shape shape;

	if (!shapes || len < sizeof(uint64_t))
		return pf_insn_decode(code, len, vaddr, ret);
	if (!recall(shapes, pf_load_u64(code), &shape) || shape.len > len) {
		if (!pf_insn_shape_of(code, len, &shape))
			return false;
		remember(shapes, pf_load_u64(code), &shape);
	}
	pf_insn_from_shape(&shape, code, vaddr, ret);
	return true;
}

bool pf_insn_at(const struct pf_object *object, uint64_t vaddr, struct pf_insn *ret)
{
	size_t len;
	const uint8_t *code = pf_object_bytes(object, vaddr, PF_INSN_MAX_LEN, &len);

	return pf_shapes_decode(object->shapes, code, len, vaddr, ret);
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
