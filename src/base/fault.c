#include "base/fault.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/resource.h>

#include "base/array.h"

/* The search takes 300 kB. */
#define RESERVED_STACK ((rlim_t)1 << 20)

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

bool pf_fault_lacks_memory(void)
{
	pf_fault_poll();
	return fault == ENOMEM;
}

struct pf_error *pf_fault_check(void)
{
	return pf_fault_is_noted() ? pf_error_os(fault, NULL, "cannot read a binary") : NULL;
}

bool pf_fault_clear(void)
{
	pf_fault_poll();
	errno = 0;
	return atomic_exchange(&fault, 0) != 0;
}

/* A system call that writes below the stack grows it, or else fails without a signal. */
struct pf_error *pf_fault_reserve_stack(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_STACK, &limit);

	char *deepest =
		(char *)__builtin_frame_address(0) - PF_MIN(RESERVED_STACK, limit.rlim_cur / 2);

	return getrlimit(RLIMIT_STACK, (void *)deepest) == 0 ? NULL : pf_error_no_memory();
}
