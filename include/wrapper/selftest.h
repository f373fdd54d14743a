/* pebs-perf selftest: records a program whose stacks are known, repairs that, and grades both. */
#ifndef PF_WRAPPER_SELFTEST_H
#define PF_WRAPPER_SELFTEST_H

/* argv[0] is the word "selftest". `perf` is NULL if there is none. Returns a status as of wait().
 */
int pf_selftest(char *perf, int argc, char **argv);

#endif
