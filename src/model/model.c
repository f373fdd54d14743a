#include "model/model.h"

#define MAX_TABLE_BYTES ((size_t)48 << 20)

void pf_derived_init(struct pf_derived *derived)
{
	*derived = (struct pf_derived){ .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };
	pf_memo_init(&derived->functions);
	pf_memo_init(&derived->blocks);
	pf_memo_init(&derived->priors);
}

void pf_derived_deinit(struct pf_derived *derived)
{
	pf_memo_deinit(&derived->functions);
	pf_memo_deinit(&derived->blocks);
	pf_memo_deinit(&derived->priors);
}

void pf_derived_clear(struct pf_derived *derived, bool with_paths)
{
	pf_memo_clear(&derived->priors);
	if (!with_paths)
		return;
	pf_memo_clear(&derived->functions);
	pf_memo_clear(&derived->blocks);
}

static void clear_if_full(struct pf_derived *derived, struct pf_memo *table)
{
	if (table->bytes <= MAX_TABLE_BYTES)
		return;
	pthread_rwlock_wrlock(&derived->lock);
	if (table->bytes > MAX_TABLE_BYTES)
		pf_memo_clear(table);
	pthread_rwlock_unlock(&derived->lock);
}

void pf_model_hold(struct pf_model *model)
{
	if (model->holds_derived)
		return;
	clear_if_full(model->derived, &model->derived->functions);
	clear_if_full(model->derived, &model->derived->blocks);
	clear_if_full(model->derived, &model->derived->priors);
	pthread_rwlock_rdlock(&model->derived->lock);
	model->holds_derived = true;
}

void pf_model_release(struct pf_model *model)
{
	if (model->holds_derived)
		pthread_rwlock_unlock(&model->derived->lock);
	model->holds_derived = false;
}
