/*
 * Any bytes as a recording; the last one chooses the options. Whatever is accepted gives an output
 * that is accepted too, and that a further run, once it is uncompressed, leaves byte for byte.
 */
#include "recording_support.h"

/* These take the place of the library's finder, so that no path from the input is ever opened. */
void pf_finder_find(struct pf_finder *finder, const struct pf_wanted *wanted,
		    struct pf_finding *ret)
{
	(void)finder, (void)wanted;
	*ret = (struct pf_finding){ .status = PF_BINARY_MISSING };
}

struct pf_error *pf_finder_check(struct pf_finder *finder)
{
	(void)finder;
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size--)
		return 0;

	uint8_t choice = data[size];
	const struct trial plain = { .run.compression = PF_COMPRESSION_NONE };
	const struct trial chosen = {
		.run.salvage = choice & 1,
		.run.resolve = choice & 2 ? PF_RESOLVE_SAFE : PF_RESOLVE_NONE,
		.streams_in = choice & 4,
		.streams_out = (choice & 0x18) == 0x18,
		.run.compression = (enum pf_compression)((choice >> 5) % 3),
	};
	struct bytes first = run_trial(chosen, data, size);

	if (first.data) {
		struct bytes second = run_trial(plain, first.data, first.size);

		REQUIRE(second.data);
		if (chosen.run.compression == PF_COMPRESSION_NONE)
			REQUIRE(second.size == first.size &&
				!memcmp(second.data, first.data, first.size));
		free(second.data);
	}
	free(first.data);
	return 0;
}
