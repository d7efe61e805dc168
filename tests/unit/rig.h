/* A real engine over a topology that a test describes, with no threads and no worker around it. */
#pragma once

#include "engine/channel.h"
#include "engine/engine.h"
#include "engine/outbox.h"
#include "host/host.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    Topology *topology;
    json_object *conf;
    Engine *engine;
    HostContext context;
    GString *reports; /* "component: message" lines, from report_error and from the engine's failure */
    char *_Atomic abort_cause; /* the first given to abort_worker */
} Rig;

/* `conf` is JSON. */
void rig_init(Rig *rig, const char *conf);

/* Its one stream is "default", with the fields "key" and "value". */
Component *rig_add(Rig *rig, const char *id, bool is_spout, int executors, const char *conf);

/* A fields grouping is by "key". */
void rig_subscribe(Component *bolt, const char *source, Grouping grouping);

/* After rig_start, as if sealing had settled on it. */
void rig_protect(const Rig *rig, const char *component, Mode mode, Memory memory);

/* Makes the engine, and activates it. */
void rig_start(Rig *rig, uint64_t seed);
void rig_clear(Rig *rig);

/* After that, another active engine for the caller to own: a worker with these executors, or NULL for all. */
Engine *rig_new_engine(Rig *rig, uint64_t seed, const GArray *executors);

Task *rig_task(const Rig *rig, const char *component, uint32_t place);

/* Packs JSON into `buffer`, in place of what it held. */
const Value *rig_pack(Buffer *buffer, const char *json);

/* The caller frees the result. */
char *rig_json(const Value *value);

/* Sends standard error to memory, until rig_take_log returns it for the caller to free. */
void rig_capture_log(void);
char *rig_take_log(void);
