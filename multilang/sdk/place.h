/* A task's place in its topology, as the multilang handshake tells it. */
#pragma once

#include "sdk/arena.h"

typedef struct {
    const char **names;
    int count;
} Fields;

/* A stream that the task takes. */
typedef struct Origin {
    struct Origin *next;
    const char *component;
    const char *stream;
    Fields fields;
} Origin;

/* A stream that it emits. */
typedef struct {
    const char *id;
    Fields fields;
    const Value *groupings; /* by subscriber; NULL where the handshake does not tell */
    uint32_t place;         /* among the task's */
    uint32_t slip_fields;   /* the count of those, or UINT32_MAX if its emits cannot wait in a tray */
    bool is_direct;         /* a subscriber takes it by direct grouping */
} Outlet;

typedef struct {
    Buffer handshake; /* packed */
    Arena arena;      /* for the text and arrays here */
    const Value *conf;
    const Value *context;
    const char *component;
    int task;
    int first_task; /* of its component */
    int n_tasks;
    const char **task_components; /* by id, from 1 to last_task */
    int last_task;
    Origin *origins;
    Outlet *outlets;
    uint32_t n_outlets;
} Place;

/* `place` starts zeroed, and needs clearing even if this fails: the JSON is not a handshake. */
bool place_read(Place *place, Span json);
void place_clear(Place *place);

/* It has no fields if the handshake gave none. */
const Origin *place_origin(Place *place, Span component, Span stream);

/* NULL if there is none. */
const Outlet *place_outlet(const Place *place, const char *stream);

/* Returns how many, and 0 for an unknown component. */
int place_tasks_of(const Place *place, const char *component, int *first);

bool place_takes_directly(const Place *place, const Outlet *outlet, int task);

/* -1 if there is none. */
static inline int fields_find(Fields fields, const char *name)
{
    for (int i = 0; i < fields.count; i++) {
        if (fields.names[i][0] == name[0] && strcmp(fields.names[i], name) == 0)
            return i;
    }
    return -1;
}

/* As in "[word, count]". */
const char *fields_text(Fields fields, Arena *arena);
