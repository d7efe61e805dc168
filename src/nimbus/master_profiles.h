/* What topologies have been measured to cost. It is stored by name, so that the next run is placed by it. */
#pragma once

#include "nimbus/master.h"
#include "policy/picture.h"

/* Any thread may call. It is ignored if the topology has gone. */
void master_note_picture(Master *master, const char *id, const Picture *picture);
