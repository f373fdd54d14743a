#include "process/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fault.h"

#define LIBRARY "libdebuginfod.so.1"

struct pf_debuginfod {
	debuginfod_client *client;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_executable) *find[PF_DEBUGINFOD_DEBUGINFO + 1];
};

struct pf_error *pf_debuginfod_create(struct pf_debuginfod **ret)
{
	/* Never closed: curl leaves handlers behind that must outlive it. */
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (!library)
		return pf_error_new(PF_ERR_UNSUPPORTED,
				    "%s; install libdebuginfod1, or leave out --debuginfod",
				    dlerror());
	struct pf_debuginfod *debuginfod = calloc(1, sizeof(*debuginfod));
	if (!debuginfod)
		return pf_error_no_memory();
	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	debuginfod->end = dlsym(library, "debuginfod_end");
	debuginfod->find[PF_DEBUGINFOD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	debuginfod->find[PF_DEBUGINFOD_DEBUGINFO] = dlsym(library, "debuginfod_find_debuginfo");
	if (begin && debuginfod->end && debuginfod->find[PF_DEBUGINFOD_EXECUTABLE] &&
	    debuginfod->find[PF_DEBUGINFOD_DEBUGINFO])
		debuginfod->client = begin();
	if (!debuginfod->client) {
		free(debuginfod);
		return pf_error_new(PF_ERR_UNSUPPORTED,
				    LIBRARY " cannot start a client; leave out --debuginfod");
	}
	*ret = debuginfod;
	return NULL;
}

void pf_debuginfod_destroy(struct pf_debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	debuginfod->end(debuginfod->client);
	free(debuginfod);
}

char *pf_debuginfod_fetch(struct pf_debuginfod *debuginfod, enum pf_debuginfod_kind kind,
			  const struct pf_build_id *id, int *ret_errno)
{
	char *path = NULL;

	pf_fault_poll();

	int fd = debuginfod->find[kind](debuginfod->client, id->bytes, id->len, &path);

	*ret_errno = fd < 0 ? -fd : 0;
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
