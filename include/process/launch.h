/*
 * The frames that a thread starts with, found from the code.
 *
 * The entry point hands the address of main to the C library, which calls it through a pointer and
 * passes the result straight to exit(): that is the launch.
 */
#ifndef PF_PROCESS_LAUNCH_H
#define PF_PROCESS_LAUNCH_H

#include "process/link.h"

/* The call that leads to the function if that is main, or else NULL. */
const struct pf_call *pf_launch_of(const struct pf_scope *scope,
				   const struct pf_function *function);

/* Whether it has the form of one. */
bool pf_call_is_launch(const struct pf_call *call);

#endif
