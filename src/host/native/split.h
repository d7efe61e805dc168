/* Decides when a keyed bolt's task is split into parts (dealer.h), and when it is whole. It is split only
 * while one lane is too little for it, and its tuples take long enough to be worth dealing. */
#pragma once

#include "host/native/guest.h"

typedef struct Split Split;

/* Once the guest has first opened. NULL if it can never be split. Like a guest, it lasts as long as its
 * process. */
Split *split_new(Guest *guest);

/* In place of guest_work, for the work of the task and of its parts. */
Nanos split_work(Split *split, const Work *work);

/* Before guest_close. */
void split_stop(Split *split);
