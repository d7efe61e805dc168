#include "topology/protection_json.h"

#include "base/conf.h"

json_object *protection_json(const Component *component)
{
    json_object *entry = json_object_new_object();
    conf_set_string(entry, "id", component->id);
    conf_set_string(entry, "mode", mode_name(component->protection.mode));
    conf_set_string(entry, "precision", precision_name(component->protection.precision));
    conf_set_string(entry, "reason", component->protection.reason);
    return entry;
}
