#include <stdio.h>
#include <string.h>

#include "code/cfi.h"
#include "code/object.h"
#include "code/point.h"

static void describe_cfa(FILE *out, const struct pf_row *row)
{
	const char *base = pf_reg_name(row->cfa_reg);

	if (row->cfa_kind == PF_CFA_OFFSET)
		fprintf(out, "cfa=%s%+d", base, row->cfa_offset);
	else if (row->cfa_kind == PF_CFA_LOADED)
		fprintf(out, "cfa=[%s%+d]", base, row->cfa_offset);
	else
		fputs("cfa=expression", out);
}

static void describe_rule(FILE *out, enum pf_reg reg, const struct pf_rule *rule)
{
	const char *name = pf_reg_name(reg);

	switch (rule->kind) {
	case PF_RULE_SAME:
		break;
	case PF_RULE_UNDEFINED:
		fprintf(out, " %s=undefined", name);
		break;
	case PF_RULE_SAVED:
		fprintf(out, " %s=[cfa%+d]", name, rule->value);
		break;
	case PF_RULE_REGISTER:
		fprintf(out, " %s=%s", name, pf_reg_name((enum pf_reg)rule->value));
		break;
	case PF_RULE_SAVED_AT:
		fprintf(out, " %s=[expression]", name);
		break;
	case PF_RULE_EXPRESSION:
		fprintf(out, " %s=expression", name);
		break;
	}
}

bool pf_object_describe_cfi(struct pf_object *object, uint64_t vaddr, char *ret, size_t size)
{
	const struct pf_row *row = pf_row_at(object, vaddr);
	FILE *out = row && size > 1 ? fmemopen(memset(ret, 0, size), size - 1, "w") : NULL;

	if (!out)
		return false;
	describe_cfa(out, row);
	for (enum pf_reg reg = 0; reg < PF_REG_COUNT; reg++)
		describe_rule(out, reg, &row->rules[reg]);
	if (row->is_signal)
		fputs(" (signal frame)", out);
	fclose(out);
	return true;
}
