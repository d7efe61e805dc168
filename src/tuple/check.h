/* Checks what came from another process, so that everything after this may trust it. */
#pragma once

#include "tuple/batch.h"

/* Whether one well-formed value starts here, and takes at most `room` bytes. */
bool value_is_sound(const Value *value, size_t room);

/* Whether the rows' anchors and values lie within the batch, and each row's values are one well-formed
 * packed list. Of Kryo's values only the bounds are known. */
bool batch_is_sound(const Batch *batch);
