#include "report/adviser.h"

#include <stdarg.h>

#include "base/array.h"

void pf_advise(struct pf_adviser *adviser, enum pf_severity severity, const char *code,
	       const char *format, ...)
{
	struct pf_report *report = adviser->report;
	struct pf_advice advice = { .code = code, .is_warning = severity == WARNING };
	va_list args;

	va_start(args, format);
	if (PF_RESERVE(report->advice, report->advice_capacity, report->advice_count + 1) &&
	    vasprintf(&advice.message, format, args) >= 0)
		report->advice[report->advice_count++] = advice;
	else
		adviser->out_of_memory = true;
	va_end(args);
}
