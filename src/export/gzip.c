#include "export/gzip.h"

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8

struct pf_error *pf_gzip_begin(FILE *out, struct pf_gzip *ret)
{
	*ret = (struct pf_gzip){ .out = out };
	return deflateInit2(&ret->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			    MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK
		       ? NULL
		       : pf_error_no_memory();
}

static void drain(struct pf_gzip *gzip, int flush)
{
	Bytef packed[BUFSIZ];

	do {
		gzip->stream.next_out = packed;
		gzip->stream.avail_out = sizeof(packed);
		deflate(&gzip->stream, flush);
		fwrite(packed, 1, sizeof(packed) - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
	gzip->stream.next_out = NULL;
}

void pf_gzip_write(struct pf_gzip *gzip, const void *bytes, size_t size)
{
	gzip->stream.next_in = (Bytef *)bytes;
	gzip->stream.avail_in = (uInt)size;
	drain(gzip, Z_NO_FLUSH);
}

void pf_gzip_end(struct pf_gzip *gzip)
{
	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
}
