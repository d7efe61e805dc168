/* What relay.c does for post.c. */
#pragma once

#include "state/relay.h"

/* With the sender's `out_lock`, on an open channel. Takes the batch, which has its life and position. */
void relay_send(Relay *relay, Post *post, Batch *batch, Nanos now);

/* With its `in_lock`: lets in what waited behind markers. */
void post_end_alignment(Post *post, Nanos now);
