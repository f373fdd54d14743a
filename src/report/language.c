#include "report/language.h"

#include <string.h>

#include "code/object.h"
#include "process/binaries.h"
#include "report/text.h"

enum pf_language pf_language_of_jit(const struct pf_space *space)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct pf_binary *binary = space->regions[i].binary;
		const char *name = binary ? pf_base_name(pf_binary_info(binary)->path) : "";

		if (strstr(name, "libjvm."))
			return PF_LANGUAGE_JAVA;
		if (strstr(name, "luajit"))
			return PF_LANGUAGE_LUAJIT;
	}
	return PF_LANGUAGE_OTHER;
}

/* Even stripped, a program has the source paths of its standard library. */
enum pf_language pf_language_of_object(struct pf_object *object)
{
	if (object && pf_object_has_text(object, "library/core/src/"))
		return PF_LANGUAGE_RUST;
	return object && pf_object_has_go(object) ? PF_LANGUAGE_GO : PF_LANGUAGE_OTHER;
}

const char *pf_frame_pointer_option(enum pf_language language)
{
	if (language == PF_LANGUAGE_GO)
		return "frame pointers in its assembly and its C";
	return language == PF_LANGUAGE_RUST ? "-C force-frame-pointers=yes"
					    : "-fno-omit-frame-pointer";
}

const char *pf_cfi_option(enum pf_language language)
{
	return language == PF_LANGUAGE_RUST ? "-C force-unwind-tables=yes"
					    : "-fasynchronous-unwind-tables";
}
