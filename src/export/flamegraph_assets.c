#include "export/flamegraph.h"

const char pf_flamegraph_style[] = {
#include "src/export/flamegraph.css.inc"
};

const char pf_flamegraph_script[] = {
#include "src/export/flamegraph.js.inc"
};
