/* What the parts of a Flux definition must say of each other. */
#pragma once

#include "package/flux_schema.h"

/* Marks each part that breaks a rule as broken. What a stream's source emits is left to wiring_check. */
void flux_rules_check(json_object *definition, Problems *problems);

/* Flux leaves out a bolt that no stream leads to. */
bool flux_is_fed(json_object *definition, json_object *bolt);
