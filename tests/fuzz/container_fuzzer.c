/*
 * Any bytes as a recording; the last one chooses the options. Whatever is accepted gives an output
 * that is accepted too, and that a further run, once it is uncompressed, leaves byte for byte.
 */
#include "recording_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size--)
		return 0;

	uint8_t choice = data[size];
	/* No path that the input makes up leads anywhere from a directory that does not exist. */
	struct pf_finder *finder = create_finder("no-such-directory");
	const struct trial plain = { finder, .run.compression = PF_COMPRESSION_NONE };
	const struct trial chosen = {
		finder,
		.run.salvage = choice & 1,
		.run.resolve = choice & 2,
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
	pf_finder_destroy(finder);
	return 0;
}
