/* The work of the self-test's program, in parts that are as hard to repair as real programs. */
#ifndef PF_WORKLOAD_PARTS_H
#define PF_WORKLOAD_PARTS_H

#include <stdint.h>

#define PF_METHOD_COUNT 4
#define PF_MAZE_WORDS (UINT64_C(1) << 23) /* more than a cache holds */

/* Each copy has its own globals, so all that changes is here. */
struct pf_work {
	uint64_t state;
	uint64_t place;
	const volatile uint64_t *maze;
};

typedef uint64_t pf_method(struct pf_work *work, uint64_t value);

/* The targets of every indirect call. Their names start with "method_". */
extern pf_method *pf_methods[PF_METHOD_COUNT];

void pf_find_methods(void);
void pf_work_a_round(struct pf_work *work);

#endif
