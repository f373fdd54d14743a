/*
 * Paths, names and symbols come from files, and must stay text wherever they are shown. Bytes that
 * are not UTF-8, and characters that control a terminal or the direction of text, are written as
 * \xNN. Write errors are left in the stream, for ferror().
 */
#ifndef PF_REPORT_TEXT_H
#define PF_REPORT_TEXT_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum pf_text_style {
	PF_TEXT_PLAIN,
	PF_TEXT_XML,	/* also as entities what markup would take for its own */
	PF_TEXT_FOLDED, /* also ':' for ';', which separates frames */
	PF_TEXT_JSON,	/* leaves ASCII's control characters to JSON's own escapes */
};

void pf_text_write(FILE *out, const char *text, enum pf_text_style style);

/* The escaped text, for the caller to free; NULL if memory is short. */
char *pf_text_escape(const char *text, enum pf_text_style style);

/* Escapes the whole formatted line, and ends it. */
void pf_print_line(FILE *out, const char *format, ...) PF_PRINTF(2, 3);

/* "sample" or "samples", by the suffix. */
static inline const char *pf_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static inline double pf_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

const char *pf_base_name(const char *path);

/* "812 bytes", "1.5 MB". */
#define PF_SIZE_TEXT_SIZE 24
const char *pf_size_text(double bytes, char ret[PF_SIZE_TEXT_SIZE]);

#endif
