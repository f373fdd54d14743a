#include "report/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The length of the UTF-8 sequence, or 0 if it is malformed, overlong or a surrogate. */
static size_t decode(const unsigned char *text, uint32_t *ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };

	*ret = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	size_t len = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
	*ret &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*ret = *ret << 6 | (text[i] & 0x3f);
	}
	return *ret < least[len] || *ret > 0x10ffff || (*ret >= 0xd800 && *ret <= 0xdfff) ? 0 : len;
}

static bool is_harmless(uint32_t point, enum pf_text_style style)
{
	if (point < ' ')
		return style == PF_TEXT_JSON;
	return !(point >= 0x7f && point <= 0x9f) &&	/* DEL and the C1 controls */
	       !(point >= 0x2028 && point <= 0x202e) && /* line breaks, bidirectional overrides */
	       !(point >= 0x2066 && point <= 0x2069) && /* bidirectional isolates */
	       point != 0xfffe && point != 0xffff;	/* forbidden in XML */
}

void pf_text_write(FILE *out, const char *text, enum pf_text_style style)
{
	const unsigned char *at = (const unsigned char *)text;

	while (*at) {
		uint32_t point;
		size_t len = decode(at, &point);

		if (!len || !is_harmless(point, style)) {
			fprintf(out, "\\x%02x", *at);
			len = 1;
		} else if (style == PF_TEXT_XML && strchr("<>&\"'", *at)) {
			fprintf(out, "&#%d;", *at);
		} else if (style == PF_TEXT_FOLDED && *at == ';') {
			fputc(':', out);
		} else {
			fwrite(at, 1, len, out);
		}
		at += len;
	}
}

char *pf_text_escape(const char *text, enum pf_text_style style)
{
	char *escaped = NULL;
	size_t len;
	FILE *out = open_memstream(&escaped, &len);

	if (!out)
		return NULL;
	pf_text_write(out, text, style);
	if (fclose(out) == 0)
		return escaped;
	free(escaped);
	return NULL;
}

void pf_print_line(FILE *out, const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	int len = vasprintf(&line, format, args);
	va_end(args);
	pf_text_write(out, len < 0 ? "out of memory" : line, PF_TEXT_PLAIN);
	fputc('\n', out);
	if (len >= 0)
		free(line);
}

const char *pf_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

const char *pf_size_text(double bytes, char ret[PF_SIZE_TEXT_SIZE])
{
	static const char *const units[] = { "bytes", "kB", "MB", "GB", "TB" };
	size_t unit = 0;

	for (; bytes >= 1000 && unit + 1 < PF_ARRAY_SIZE(units); unit++)
		bytes /= 1000;
	snprintf(ret, PF_SIZE_TEXT_SIZE, "%.*f %s", unit > 0 && bytes < 100, bytes, units[unit]);
	return ret;
}
