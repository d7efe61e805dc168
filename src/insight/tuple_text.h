/* A tapped tuple, as src/worker/query.h describes it, for a person or a program. */
#pragma once

#include "base/conf.h"

/* Each appends one line that is safe for a terminal. */
void tuple_text_append(GString *lines, json_object *tuple);
void tuple_text_append_json(GString *lines, json_object *tuple, bool after_gap);

/* Its values as [{"field", "text"}], for a reader whose JSON would round big integers. The caller owns the
 * list. */
json_object *tuple_text_values(json_object *tuple);
