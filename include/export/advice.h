/* Advice on shares that would differ from perf's. */
#ifndef PF_EXPORT_ADVICE_H
#define PF_EXPORT_ADVICE_H

#include "export/export.h"

struct pf_error *pf_advise_on_export(const struct pf_export_job *job,
				     const struct pf_selection *selection, struct pf_namer *namer,
				     struct pf_report *report);

#endif
