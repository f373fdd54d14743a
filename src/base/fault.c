#include "base/fault.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int fault; /* an errno, or 0 */

void pf_fault_poll(void)
{
	if (errno == ENOMEM || errno == EMFILE || errno == ENFILE)
		fault = errno;
}

void pf_fault_note_lost_page(void)
{
	fault = EIO;
}

bool pf_fault_is_noted(void)
{
	pf_fault_poll();
	return fault != 0;
}

struct pf_error *pf_fault_check(void)
{
	int found = pf_fault_is_noted() ? fault : 0;

	if (found == ENOMEM)
		return pf_error_no_memory();
	return found ? pf_error_os(found, NULL, "cannot read a binary") : NULL;
}

bool pf_fault_clear(void)
{
	pf_fault_poll();
	errno = 0;
	return atomic_exchange(&fault, 0) != 0;
}
