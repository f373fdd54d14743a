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

/* Even stripped, it has the source paths of its standard library's panics. */
enum pf_language pf_language_of_object(const struct pf_object *object)
{
	return object && pf_object_has_text(object, "library/core/src/") ? PF_LANGUAGE_RUST
									 : PF_LANGUAGE_OTHER;
}

const char *pf_frame_pointer_option(enum pf_language language)
{
	return language == PF_LANGUAGE_RUST ? "-C force-frame-pointers=yes"
					    : "-fno-omit-frame-pointer";
}

const char *pf_cfi_option(enum pf_language language)
{
	return language == PF_LANGUAGE_RUST ? "-C force-unwind-tables=yes"
					    : "-fasynchronous-unwind-tables";
}
