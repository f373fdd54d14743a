/* The names that a runtime gives its code in /tmp/perf-PID.map, as lines of START SIZE NAME. */
#ifndef PF_PROCESS_JIT_MAP_H
#define PF_PROCESS_JIT_MAP_H

#include <stddef.h>
#include <stdint.h>

struct pf_jit_map {
	struct pf_jit_symbol *symbols; /* by start */
	size_t count, capacity;
};

/* Under `symfs`; or if that is NULL, as the process sees it while it lives. Empty if there is none.
 */
void pf_jit_map_read(const char *symfs, uint32_t pid, struct pf_jit_map *ret);
void pf_jit_map_deinit(struct pf_jit_map *map);

/* Or NULL. Where code has replaced other code, the file's last line holds. */
const char *pf_jit_map_find(const struct pf_jit_map *map, uint64_t address);

#endif
