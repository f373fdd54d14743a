/* The programs that pebs-perf runs, and the signals that are meant for them. */
#ifndef PF_WRAPPER_CHILD_H
#define PF_WRAPPER_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/wait.h>

#include "base/error.h"

#define PF_WRAPPER "pebs-perf"
/* As a shell's, for a program that cannot be run. */
#define PF_EXIT_NOT_RUN 127

/* A command line that ends in NULL, once it has a word. Zeroed, it is empty. */
struct pf_words {
	char **items;
	size_t count, capacity;
};

/* Says why, with errno's text, and exits. For use before anything has been recorded. */
_Noreturn void pf_wrapper_die(const char *what);
void pf_wrapper_warn(const char *format, ...) PF_PRINTF(1, 2);

const char *pf_temporary_directory(void);

/* The word is not copied. */
void pf_words_add(struct pf_words *words, const char *word);

struct pf_child {
	char *const *argv; /* the first is a path */
	int streams[3];	   /* for its standard ones; 0 leaves each as it is */
	bool is_shielded;  /* from signals: it ends with its input */
};

/* From now on signals go to the last child that is not shielded. Returns -1, with errno, or its
 * pid. */
pid_t pf_child_start(const struct pf_child *child);

/* The status, as of wait(). */
int pf_child_wait(pid_t pid);

/* Runs it without input, and returns all that it prints, to be freed. Exits if it cannot. */
char *pf_child_ask(char *const *argv);

/* Exits with that status, or dies by that signal. */
_Noreturn void pf_end_as(int status);

#endif
