#include "model/workspace.h"

#include <stdlib.h>

#include "base/array.h"

struct pf_workspace *pf_workspace_create(void)
{
	return calloc(1, sizeof(struct pf_workspace));
}

void pf_workspace_destroy(struct pf_workspace *workspace)
{
	for (size_t i = 0; workspace && i < PF_ARRAY_SIZE(workspace->walks); i++)
		pf_walk_deinit(&workspace->walks[i]);
	free(workspace);
}

struct pf_workspace *pf_workspace_for(const struct pf_model *model, uint64_t serial)
{
	struct pf_workspace *workspace = model->workspace;

	if (workspace->serial != serial) {
		workspace->serial = serial;
		workspace->has_traces = false;
		memset(workspace->links, 0, sizeof(workspace->links));
		memset(workspace->onward_ids, 0, sizeof(workspace->onward_ids));
	}
	return workspace;
}
