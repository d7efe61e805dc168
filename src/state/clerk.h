/* Work on the disk, which one thread does for a ward so that nothing else waits for it. */
#pragma once

#include "state/cellar.h"

/* The first member of its owner's struct. */
typedef struct Duty Duty;
struct Duty {
    void (*run)(Duty *duty);            /* on the clerk's thread, with no lock */
    void (*end)(Duty *duty, Nanos now); /* then, with the ward's. May be NULL */
    void (*free)(Duty *duty);
    CellarFile file; /* if `run` gives it bytes, it is written between the two. The clerk frees its members */
};

typedef struct {
    const char *dir;
    GAsyncQueue *duties;
    void (*end)(void *context, Duty *duty); /* takes the ward's lock, and calls the duty's */
    void *context;
} Clerk;

void clerk_init(Clerk *clerk, const char *dir, void (*end)(void *context, Duty *duty), void *context);
void clerk_clear(Clerk *clerk);

/* Any thread. Takes the duty. */
void clerk_assign(Clerk *clerk, Duty *duty);

/* Takes a list of names in its directory. */
void clerk_remove(Clerk *clerk, GPtrArray *names);

/* Does all the duties that wait. With `may_block` it first waits for one. Returns whether there were any. */
bool clerk_work(Clerk *clerk, bool may_block);
