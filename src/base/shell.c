#include "base/shell.h"

#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"
#define QUOTED_QUOTE "'\\''"

char *pf_shell_word(const char *text)
{
	if (*text && !text[strspn(text, PLAIN)])
		return strdup(text);

	char *word = malloc(strlen(text) * strlen(QUOTED_QUOTE) + sizeof("''"));
	char *end = word;

	if (!word)
		return NULL;
	for (*end++ = '\''; *text; text++)
		end = *text == '\'' ? stpcpy(end, QUOTED_QUOTE) : mempcpy(end, text, 1);
	stpcpy(end, "'");
	return word;
}
