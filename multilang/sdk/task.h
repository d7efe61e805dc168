/* A running task, as the parts of libbora share it. */
#pragma once

#include "sdk/place.h"
#include "sdk/state.h"

#include <pthread.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct bora_tuple {
    bora_task *task;
    const Origin *origin;
    const Value *values;
    uint64_t ticket;
    int32_t source_task;
    bool is_spoilt;    /* it is held, and its `execute` ended with an error */
    bora_tuple *newer; /* these two link the held ones */
    bora_tuple *older;
};

/* Which callback is running. */
typedef enum {
    CALL_OPEN,
    CALL_CLOSE,
    CALL_SNAPSHOT,
    CALL_RESTORE,
    /* These may emit. */
    CALL_EXECUTE,
    CALL_NEXT,
    CALL_OTHER,
} Call;

/* A list or map that has begun and not ended. */
typedef struct {
    size_t offset; /* 0 for the tuple's own list, wherever that starts */
    uint32_t count;
} Nest;

/* The tuple that is being built. */
typedef struct {
    Buffer values; /* those of the tray's slips, and then the tuple's own list */
    size_t start;  /* of that list */
    Nest inner;
    Buffer outer;   /* Nest: those around `inner` */
    Buffer anchors; /* tickets */
    bool has_own_anchors;
    bool is_tracked;
    uint64_t id; /* as in Slip */
    bool has_time;
    bora_time time;
} Draft;

typedef struct {
    State state;
    Fields fields;         /* the component's `key` */
    uint32_t only_place;   /* if that is one field: where the present inputs have it. Or UINT32_MAX */
    uint64_t first_ticket; /* of the inputs whose keys have been foreseen */
    Entry *home;           /* the callback's own key, once it has been looked up */
    Entry *cursor;         /* where bora_state_next stands */
    Buffer key;            /* scratch */
} Keys;

typedef struct {
    const char *name;
    double value;
    bool is_sent;
} Metric;

typedef struct {
    const bora_value *value;
    const char *text;
} SettingText;

struct bora_task {
    bora_component component;
    const Port *port;
    void *context;
    void *data;
    Place place;
    const Outlet *default_outlet; /* may be NULL */
    const char **arguments;
    const char *resources;
    Buffer setting_texts; /* SettingText */

    /* Of the running callback. */
    Call call;
    bora_status status;
    /* It has had an error, nested a value, chosen anchors, held its input or visited other keys. Until then,
     * its emits and its end need few checks. */
    bool is_unusual;
    const char *error;
    Arena scratch;
    int64_t now_ms; /* NO_TIME until it is asked for */
    Draft draft;
    Rest rest;
    Buffer saved;
    Buffer piece; /* scratch, kept from one slice of a snapshot to the next */

    Tray *tray;           /* NULL outside a run */
    uint32_t n_emits;     /* in that */
    uint32_t slip_fields; /* the default outlet's in a run, and UINT32_MAX outside */

    bora_tuple input;
    bool has_input;        /* `input` is being executed, and is not settled */
    bora_tuple *held_copy; /* of `input` */
    bora_tuple *held;      /* the newest */
    bool owes_flush;
    bool has_unsent_metrics;

    Keys keys;

    bora_task *whole;     /* of which this is a part; or itself */
    bora_task *next_part; /* from the whole, through all of them */
    bool is_indivisible;  /* a callback for one key has needed more */

    /* Only the whole's count. Its parts take the lock for them. */
    pthread_mutex_t lock;
    Buffer metrics; /* Metric */
    int64_t report_second;
    unsigned reports; /* in that second */
    unsigned long unreported;
};

/* Leaves an error that starts with the component's id, unless there is one already. */
__attribute__((cold)) void task_set_error(bora_task *task, bora_status status, const char *format, ...)
    BORA_PRINTF(3);

void task_refuse_size(bora_task *task, size_t size);

/* Reports the task's error, at a bounded rate. */
void task_report_error(bora_task *task);
void task_log_unreported(bora_task *task);
void task_send_metrics(bora_task *task);

/* Whether it is a BigInteger that fits 64 bits, and so would arrive over JSON as a plain integer. */
bool narrow_big_integer(const Value *value, int64_t *number);

/* The driver's members of these names. */
bool parts_may_split(const bora_task *task);
bora_task *parts_fork(bora_task *task, uint32_t index, const Port *port, void *context);
int32_t parts_part_of(bora_task *task, const Value *values);
void parts_gather(bora_task *task);

/* Before a callback for one key reaches for what is not that key's. */
static inline void task_reach_beyond_key(bora_task *task)
{
    if (task->whole == task)
        task->is_indivisible = true;
    else
        task->port->stand_alone(task->context);
}

void draft_init(Draft *draft);
void draft_clear(Draft *draft);

/* Returns the place after it. */
static inline uint8_t *draft_put_length(uint8_t *place, size_t length)
{
    return (uint8_t *)memcpy(place, &(uint32_t){(uint32_t)length}, 4) + 4;
}

static inline bool draft_is_begun(const Draft *draft)
{
    return draft->inner.count > 0 || draft->outer.length > 0;
}

static inline void draft_reset(Draft *draft)
{
    draft->values.length = draft->start + VALUE_CONTAINER_HEADER;
    draft->inner = (Nest){0};
    draft->outer.length = draft->anchors.length = 0;
    draft->has_own_anchors = draft->is_tracked = draft->has_time = false;
}

/* The same, once no slip needs what is before it. */
static inline void draft_rewind(Draft *draft)
{
    draft->start = 0;
    draft_reset(draft);
}

/* Before a call of the port that must follow what is in the tray. */
static inline void task_hand_over_tray(bora_task *task)
{
    if (task->tray != NULL)
        task->tray->collect(task->context);
}

/* After adding to one of its counts. */
static inline uint32_t tray_room(const Tray *tray)
{
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&tray->room, memory_order_relaxed);
}

/* Reads the component's `key`. */
void keys_init(bora_task *task);
void keys_leave(Keys *keys);

/* After the inputs' origin has changed. */
void keys_begin_run(bora_task *task);

/* Between callbacks. Returns false if the input has no key. */
bool keys_hash_of(bora_task *task, const Value *values, uint64_t *hash);

/* Before a run of inputs, whose tickets count up from the first; and after it. */
void keys_foresee(bora_task *task, const Value *const *inputs, uint32_t count, uint64_t first_ticket);

static inline void keys_forget_foreseen(Keys *keys)
{
    keys->state.n_foreseen = 0;
}

/* Expires values in order of time, until it comes to a timer that is due. It takes that, and returns true
 * with its key current. Each step takes one from *budget. */
bool keys_take_due_timer(Keys *keys, int64_t now_ms, unsigned *budget);
