/* Words for the commands that messages recommend. */
#ifndef PF_BASE_SHELL_H
#define PF_BASE_SHELL_H

/* The text as one word of a shell's, quoted only if it must be. To be freed; NULL if memory is
 * short. */
char *pf_shell_word(const char *text);

#endif
