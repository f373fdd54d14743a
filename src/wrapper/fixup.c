#include "wrapper/fixup.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

#include "report/outcome.h"

const char *pf_fixup_options(void)
{
	const char *options = getenv("PEBS_FIXUP_OPTIONS");

	return options && *options ? options : NULL;
}

struct pf_words pf_fixup_command(const struct pf_request *request)
{
	static char program[PATH_MAX + sizeof(PF_PROGRAM)];
	static wordexp_t more;
	struct pf_words command = { 0 };
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		pf_wrapper_die("cannot find " PF_PROGRAM);
	snprintf(program, sizeof(program), "%s/" PF_PROGRAM, dirname(self));
	pf_words_add(&command, program);
	pf_words_add(&command, "--auto");
	if (request->is_quiet)
		pf_words_add(&command, "--quiet");
	if (request->buildid_dir && access(request->buildid_dir, X_OK) == 0) {
		pf_words_add(&command, "--buildid-dir");
		pf_words_add(&command, request->buildid_dir);
	}
	if (pf_fixup_options() && wordexp(pf_fixup_options(), &more, WRDE_NOCMD) != 0) {
		errno = EINVAL;
		pf_wrapper_die("PEBS_FIXUP_OPTIONS must be plain or quoted words");
	}
	for (size_t i = 0; i < more.we_wordc; i++)
		pf_words_add(&command, more.we_wordv[i]);
	return command;
}

bool pf_fixup_has_failed(int status)
{
	return !WIFEXITED(status) || WEXITSTATUS(status) > 1;
}
