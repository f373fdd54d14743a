/* Values for json-c. Each is NULL if memory is short. */
#ifndef PF_REPORT_JSON_VALUES_H
#define PF_REPORT_JSON_VALUES_H

#include <json-c/json.h>

/* Escaped, as it may come from a file. */
json_object *pf_json_text(const char *text);

/* To six digits. */
json_object *pf_json_real(double value);

#endif
