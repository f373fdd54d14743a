#include "report/json_values.h"

#include <stdlib.h>

#include "report/text.h"

json_object *pf_json_text(const char *text)
{
	char *escaped = pf_text_escape(text, PF_TEXT_JSON);
	json_object *string = escaped ? json_object_new_string(escaped) : NULL;

	free(escaped);
	return string;
}

json_object *pf_json_real(double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.6g", value);
	return json_object_new_double_s(value, text);
}
