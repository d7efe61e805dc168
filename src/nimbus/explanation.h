/* The arbiter's rulings in words, for the log and for `bora plan`. The caller owns each result. */
#pragma once

#include "nimbus/tableau.h"
#include "policy/arbiter.h"

/* As in "count:4-7". */
char *explain_executor(const Portrait *portrait, uint32_t executor);

/* Text that can follow "move", as in "count:4-7 from node1 to node2, live". */
char *explain_move(const Tableau *tableau, const Move *move);

/* These two can follow "since". The second is of one of the move's obstacles, and has the remedy if any. */
char *explain_cause(const Tableau *tableau, const Ruling *ruling, const Move *move);
char *explain_obstacle(const Tableau *tableau, const Move *move, Obstacles obstacle);
