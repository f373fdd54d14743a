/* A gzip stream into a file that stays the caller's. */
#ifndef PF_EXPORT_GZIP_H
#define PF_EXPORT_GZIP_H

#include <stdio.h>
#include <zlib.h>

#include "base/error.h"

struct pf_gzip {
	z_stream stream;
	FILE *out;
};

struct pf_error *pf_gzip_begin(FILE *out, struct pf_gzip *ret);

/* Write errors are left in the file. */
void pf_gzip_write(struct pf_gzip *gzip, const void *bytes, size_t size);
void pf_gzip_end(struct pf_gzip *gzip);

#endif
