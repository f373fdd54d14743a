/* The vdso has no file, so perf record saves a copy in its build-id cache. So does this. */
#ifndef SIM_VDSO_H
#define SIM_VDSO_H

#include "space.h"

void vdso_save(struct space *space, const struct mapping *vdso, const char *cache);

#endif
