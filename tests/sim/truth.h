/*
 * The truth that goes with a recording, as lines of text. Addresses are hexadecimal.
 *
 *   space PID                    the code of that process is now the "code" lines that follow
 *   code START END OFFSET PATH
 *   inherit PID PARENT
 *   sample PID TID TIME SKID REACH NEEDED STACK END_STACK SLOTS
 *
 * STACK is the true stack, leaf first and separated by commas; END_STACK is the one SKID
 * instructions later, when the dump was read. REACH is how many frames a dump without skid holds,
 * and NEEDED how many a right stack must show. SLOTS has the place of each of STACK's return
 * addresses, and 0 for the leaf. Only user-mode samples with a stack are listed.
 */
#ifndef SIM_TRUTH_H
#define SIM_TRUTH_H

#include "sample.h"

void truth_write_space(FILE *out, const struct space *space);
void truth_write_inheritance(FILE *out, pid_t pid, pid_t parent);
void truth_write_sample(FILE *out, const struct sample *sample);

#endif
