#include "code/instruction.h"

#include <stdlib.h>

#include "code/shapes.h"
#include "support.h"

#define AT 0x1000
#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

static const struct {
	const char *text;
	const uint8_t *code;
	size_t len;
	enum pf_effect effect;
	int32_t amount;
} effects[] = {
	{ "push %rbx", CODE("\x53"), PF_EFFECT_PUSH_POP, -8 },
	{ "push %r13", CODE("\x41\x55"), PF_EFFECT_PUSH_POP, -8 },
	{ "push $7", CODE("\x6a\x07"), PF_EFFECT_PUSH_POP, -8 },
	{ "push 8(%rbp)", CODE("\xff\x75\x08"), PF_EFFECT_PUSH_POP, -8 },
	{ "push %ax", CODE("\x66\x50"), PF_EFFECT_PUSH_POP, -2 },
	{ "pushfq", CODE("\x9c"), PF_EFFECT_PUSH_POP, -8 },
	{ "popfq", CODE("\x9d"), PF_EFFECT_PUSH_POP, 8 },
	{ "pop %r12", CODE("\x41\x5c"), PF_EFFECT_PUSH_POP, 8 },
	{ "pop (%rax)", CODE("\x8f\x00"), PF_EFFECT_PUSH_POP, 8 },
	{ "push %rbp", CODE("\x55"), PF_EFFECT_PUSH_RBP, -8 },
	{ "pop %rbp", CODE("\x5d"), PF_EFFECT_POP_RBP, 8 },
	{ "sub $0x28,%rsp", CODE("\x48\x83\xec\x28"), PF_EFFECT_RSP_ADD, -40 },
	{ "sub $-128,%rsp", CODE("\x48\x83\xec\x80"), PF_EFFECT_RSP_ADD, 128 },
	{ "add $0x1000,%rsp", CODE("\x48\x81\xc4\x00\x10\x00\x00"), PF_EFFECT_RSP_ADD, 4096 },
	{ "lea -16(%rsp),%rsp", CODE("\x48\x8d\x64\x24\xf0"), PF_EFFECT_RSP_ADD, -16 },
	{ "mov %rbp,%rsp", CODE("\x48\x89\xec"), PF_EFFECT_RSP_FROM_RBP, 0 },
	{ "lea -40(%rbp),%rsp", CODE("\x48\x8d\x65\xd8"), PF_EFFECT_RSP_FROM_RBP, -40 },
	{ "and $-32,%rsp", CODE("\x48\x83\xe4\xe0"), PF_EFFECT_RSP_OTHER, 0 },
	{ "sub %rax,%rsp", CODE("\x48\x29\xc4"), PF_EFFECT_RSP_OTHER, 0 },
	{ "mov %rbx,%rsp", CODE("\x48\x89\xdc"), PF_EFFECT_RSP_OTHER, 0 },
	{ "lea -8(%r10),%rsp", CODE("\x49\x8d\x62\xf8"), PF_EFFECT_RSP_OTHER, 0 },
	{ "xchg %rax,%rsp", CODE("\x48\x94"), PF_EFFECT_RSP_OTHER, 0 },
	{ "sub $8,%esp", CODE("\x83\xec\x08"), PF_EFFECT_RSP_OTHER, 0 },
	{ "leave", CODE("\xc9"), PF_EFFECT_LEAVE, 0 },
	{ "enter $24,$0", CODE("\xc8\x18\x00\x00"), PF_EFFECT_ENTER, 24 },
	{ "mov %rsp,%rbp", CODE("\x48\x89\xe5"), PF_EFFECT_RBP_FROM_RSP, 0 },
	{ "lea 16(%rsp),%rbp", CODE("\x48\x8d\x6c\x24\x10"), PF_EFFECT_RBP_FROM_RSP, 16 },
	{ "mov $5,%ebp", CODE("\xbd\x05\x00\x00\x00"), PF_EFFECT_RBP_OTHER, 0 },
	{ "sete %bpl", CODE("\x40\x0f\x94\xc5"), PF_EFFECT_RBP_OTHER, 0 },
	{ "vpmovmskb %ymm0,%ebp", CODE("\xc5\xfd\xd7\xe8"), PF_EFFECT_RBP_OTHER, 0 },
	/* These share an encoding or an operand with the above, and move nothing. */
	{ "sub $8,%r12", CODE("\x49\x83\xec\x08"), PF_EFFECT_NONE, 0 },
	{ "mov $1,%ch", CODE("\xb5\x01"), PF_EFFECT_NONE, 0 },
	{ "cmp %rax,%rsp", CODE("\x48\x39\xc4"), PF_EFFECT_NONE, 0 },
	{ "mov %rsp,%rdi", CODE("\x48\x89\xe7"), PF_EFFECT_NONE, 0 },
	{ "mov %rax,(%rsp)", CODE("\x48\x89\x04\x24"), PF_EFFECT_NONE, 0 },
	{ "vmovdqu64 (%rsi),%zmm5", CODE("\x62\xf1\xfe\x48\x6f\x2e"), PF_EFFECT_NONE, 0 },
};

START_TEST(effect_on_the_frame)
{
	struct pf_insn insn;

	ck_assert_msg(pf_insn_decode(effects[_i].code, effects[_i].len, AT, &insn), "%s: undecoded",
		      effects[_i].text);
	ck_assert_msg(insn.len == effects[_i].len && insn.transfer == PF_TRANSFER_NONE &&
			      insn.effect == effects[_i].effect &&
			      insn.amount == effects[_i].amount,
		      "%s: effect %d, amount %d", effects[_i].text, insn.effect, insn.amount);
}
END_TEST

static const struct {
	const char *text;
	const uint8_t *code;
	size_t len;
	enum pf_transfer transfer;
	struct pf_target target;
} transfers[] = {
	{ "call", CODE("\xe8\x10\0\0\0"), PF_TRANSFER_CALL, { PF_TARGET_DIRECT, AT + 0x15 } },
	{ "addr32 call", CODE("\x67\xe8\0\0\0\0"), PF_TRANSFER_CALL, { PF_TARGET_DIRECT, AT + 6 } },
	{ "call *8(%rip)",
	  CODE("\xff\x15\x08\0\0\0"),
	  PF_TRANSFER_CALL,
	  { PF_TARGET_SLOT, AT + 14 } },
	{ "call *16(%rax)", CODE("\xff\x50\x10"), PF_TRANSFER_CALL, { PF_TARGET_INDIRECT, 0 } },
	{ "jmp .", CODE("\xeb\xfe"), PF_TRANSFER_JUMP, { PF_TARGET_DIRECT, AT } },
	{ "bnd jmp *(%rip)",
	  CODE("\xf2\xff\x25\0\0\0\0"),
	  PF_TRANSFER_JUMP,
	  { PF_TARGET_SLOT, AT + 7 } },
	{ "notrack jmp *%rax", CODE("\x3e\xff\xe0"), PF_TRANSFER_JUMP, { PF_TARGET_INDIRECT, 0 } },
	{ "jne", CODE("\x75\xf0"), PF_TRANSFER_BRANCH, { PF_TARGET_DIRECT, AT - 14 } },
	{ "loop", CODE("\xe2\x02"), PF_TRANSFER_BRANCH, { PF_TARGET_DIRECT, AT + 4 } },
};

START_TEST(target_of_a_transfer)
{
	struct pf_insn insn;

	ck_assert(pf_insn_decode(transfers[_i].code, transfers[_i].len, AT, &insn));
	ck_assert_msg(insn.transfer == transfers[_i].transfer &&
			      insn.target.kind == transfers[_i].target.kind &&
			      insn.target.vaddr == transfers[_i].target.vaddr,
		      "%s", transfers[_i].text);
}
END_TEST

static const struct {
	const char *text;
	const uint8_t *code;
	size_t len;
	enum pf_transfer transfer;
	int32_t amount;
} endings[] = {
	{ "ret", CODE("\xc3"), PF_TRANSFER_RETURN, 0 },
	{ "repz ret", CODE("\xf3\xc3"), PF_TRANSFER_RETURN, 0 },
	{ "ret $16", CODE("\xc2\x10\x00"), PF_TRANSFER_RETURN, 16 },
	{ "ud2", CODE("\x0f\x0b"), PF_TRANSFER_TRAP, 0 },
	{ "int3", CODE("\xcc"), PF_TRANSFER_TRAP, 0 },
	{ "hlt", CODE("\xf4"), PF_TRANSFER_TRAP, 0 },
};

START_TEST(end_of_a_path)
{
	struct pf_insn insn;

	ck_assert(pf_insn_decode(endings[_i].code, endings[_i].len, AT, &insn));
	ck_assert_msg(insn.transfer == endings[_i].transfer && insn.amount == endings[_i].amount,
		      "%s", endings[_i].text);
}
END_TEST

START_TEST(cut_instruction_does_not_decode)
{
	struct pf_insn insn;

	for (size_t len = 0; len < effects[_i].len; len++)
		ck_assert_msg(!pf_insn_decode(effects[_i].code, len, AT, &insn), "%zu bytes of %s",
			      len, effects[_i].text);
}
END_TEST

static bool is_same_insn(const struct pf_insn *a, const struct pf_insn *b)
{
	return a->len == b->len && a->is_padding == b->is_padding && a->transfer == b->transfer &&
	       a->effect == b->effect && a->amount == b->amount &&
	       a->target.kind == b->target.kind && a->target.vaddr == b->target.vaddr &&
	       a->reference == b->reference;
}

/* The first bytes are drawn from a few, so that heads recur with other operands. */
START_TEST(remembered_shapes_agree_with_the_decoder)
{
	static const uint8_t common[] = { 0x05, 0x0f, 0x15, 0x24, 0x25, 0x48, 0x66,
					  0x68, 0x6c, 0x74, 0x81, 0x83, 0x84, 0x8d,
					  0xc2, 0xc5, 0xe8, 0xec, 0xff };
	unsigned seed = 1;

	for (int i = 0; i < 200000; i++) {
		uint8_t code[PF_INSN_MAX_LEN];
		size_t len = 1 + (size_t)rand_r(&seed) % sizeof(code);
		struct pf_insn fresh;
		struct pf_insn recalled;

		for (size_t at = 0; at < sizeof(code); at++)
			code[at] = at < 3 ? common[(size_t)rand_r(&seed) % sizeof(common)]
					  : (uint8_t)rand_r(&seed);

		bool decodes = pf_insn_decode(code, len, AT, &fresh);

		if (pf_shapes_decode(code, len, AT, &recalled) != decodes ||
		    (decodes && !is_same_insn(&fresh, &recalled)))
			ck_abort_msg("they differ on %016jx", (uintmax_t)pf_load_u64(code));
	}
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("decoding");

	ADD_TABLE_TEST(tcase, effect_on_the_frame, effects);
	ADD_TABLE_TEST(tcase, target_of_a_transfer, transfers);
	ADD_TABLE_TEST(tcase, end_of_a_path, endings);
	ADD_TABLE_TEST(tcase, cut_instruction_does_not_decode, effects);
	tcase_add_test(tcase, remembered_shapes_agree_with_the_decoder);
	return run_tests("instruction", tcase);
}
