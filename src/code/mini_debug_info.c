#include "code/mini_debug_info.h"

#include <endian.h>
#include <gelf.h>
#include <lzma.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/bytes.h"

#define GNU_MAGIC "ZLIB"
#define GNU_MAGIC_LEN (sizeof(GNU_MAGIC) - 1)

/* Only the first stream, as libdwfl reads it. Returns its size, or 0. */
static size_t unpack(const Elf_Data *packed, char **ret)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret status = lzma_auto_decoder(&stream, PF_MAX_MINI_DEBUG_INFO, 0);
	size_t capacity = 0;
	size_t size = 0;

	while (status == LZMA_OK && size <= PF_MAX_MINI_DEBUG_INFO &&
	       PF_RESERVE(*ret, capacity, size + packed->d_size + 1)) {
		stream.next_out = (uint8_t *)*ret + size;
		stream.avail_out = PF_MIN(capacity, PF_MAX_MINI_DEBUG_INFO + 1) - size;
		status = lzma_code(&stream, LZMA_FINISH);
		size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END && size <= PF_MAX_MINI_DEBUG_INFO ? size : 0;
}

/* What libelf would allocate to unpack it, or 0. The name is not read, as it may be packed too. */
static uint64_t unpacked_size(Elf_Scn *scn)
{
	const Elf_Data *data = elf_rawdata(scn, NULL);
	GElf_Chdr header;

	if (gelf_getchdr(scn, &header))
		return header.ch_size;
	if (!data || !data->d_buf || data->d_size < GNU_MAGIC_LEN + sizeof(uint64_t) ||
	    memcmp(data->d_buf, GNU_MAGIC, GNU_MAGIC_LEN) != 0)
		return 0;
	return be64toh(pf_load_u64((const uint8_t *)data->d_buf + GNU_MAGIC_LEN));
}

static bool sections_fit(Elf *elf, uint64_t room)
{
	for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
		uint64_t size = unpacked_size(scn);

		if (size > room)
			return false;
		room -= size;
	}
	return true;
}

void pf_mini_debug_info_init(const Elf_Data *packed, struct pf_mini_debug_info *ret)
{
	*ret = (struct pf_mini_debug_info){ 0 };

	size_t size = unpack(packed, &ret->image);

	ret->elf = size ? elf_memory(ret->image, size) : NULL;
	if (elf_kind(ret->elf) != ELF_K_ELF ||
	    !sections_fit(ret->elf, PF_MAX_MINI_DEBUG_INFO - size))
		pf_mini_debug_info_deinit(ret);
}

void pf_mini_debug_info_deinit(struct pf_mini_debug_info *mini)
{
	elf_end(mini->elf);
	free(mini->image);
	*mini = (struct pf_mini_debug_info){ 0 };
}
