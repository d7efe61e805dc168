/* libbora: spouts and bolts in C or C++. docs/c-sdk.md has the tutorial.
 *
 * One source builds into a program, which Apache Storm and Bora run as a multilang child, and into a shared
 * object, which runs inside a Bora worker.
 *
 * Threads. A bora_task gets one callback at a time, and only that callback may use it. Tasks inside a worker
 * run at once, so keep a task's variables in bora_data, not in globals. A bolt's callbacks may come on
 * different threads, and each sees what the one before it wrote.
 *
 * A bolt with a `key`, and no `data_size`, `flush`, `snapshot` or `restore`, has said that all its state is
 * keyed. When a worker finds it overloaded, `execute` and `timer` run for different keys at once, each with a
 * bora_task of its own. Its other callbacks run alone, and what it emits still leaves in the order of its
 * inputs.
 *
 * Errors. A call that goes wrong leaves its error on the task, where the first one stays until the callback
 * returns. A read that fails gives zero or an empty result, and from then on nothing is emitted and
 * bora_state gives scratch memory. So straight-line code needs no checks: an error that is still there at the
 * end is reported, and fails the input. As in GLib, running out of memory ends the process.
 *
 * Memory. Arguments are copied. A result is the library's, and lasts until the callback returns unless its
 * call says otherwise. */
#ifndef BORA_H
#define BORA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when what was built before can no longer run. New calls and members do not change it. */
#define BORA_ABI_VERSION 1

#define BORA_API __attribute__((visibility("default")))
#define BORA_PRINTF(format_place) __attribute__((format(printf, format_place, (format_place) + 1)))

typedef struct bora_task bora_task;   /* one running instance of a spout or bolt */
typedef struct bora_tuple bora_tuple; /* a bolt's input */
typedef struct bora_value bora_value; /* a field, an item of one, or a setting */

typedef struct bora_span {
    const char *data; /* never NULL, and not terminated */
    size_t size;
} bora_span;

/* A logical time: an epoch, and a counter for each loop that the component is in, the outermost first. The
 * others are 0. Times are ordered by epoch, and then by each counter in turn. docs/time.md teaches the model.
 */
#define BORA_MOST_LOOPS 4
typedef struct bora_time {
    uint64_t epoch;
    uint32_t loops[BORA_MOST_LOOPS];
} bora_time;

/* Of what has no time. As a frontier, it says that every input has closed. */
#define BORA_NO_EPOCH UINT64_MAX

/* ---- Components ---- */

/* A spout has `next`, and a bolt `execute`. All else but the name is optional. */
typedef struct bora_component {
    const char *name; /* the word after the program or library in the topology */
    size_t data_size; /* of bora_data */
    const char *key;  /* a bolt's key fields, as in "user, page": see bora_state */

    /* Neither may emit. An error in `open` ends the task, and then `close` is not called. */
    void (*open)(bora_task *task);
    void (*close)(bora_task *task);

    /* Bolts. What `execute` emits is anchored to its input, which is acked when it returns. */
    void (*execute)(bora_task *task, bora_tuple *input);
    void (*tick)(bora_task *task);  /* every topology.tick.tuple.freq.secs */
    void (*timer)(bora_task *task); /* a key's timer is due, and that key is current */
    void (*flush)(bora_task *task); /* after each run of inputs: the time to write what was buffered */

    /* Spouts. `next` emits what is ready, and returns without blocking: see bora_wait. */
    void (*next)(bora_task *task);
    void (*acked)(bora_task *task, uint64_t id);
    void (*failed)(bora_task *task, uint64_t id);
    void (*activate)(bora_task *task);
    void (*deactivate)(bora_task *task);

    /* For state of the component's own. `snapshot` calls bora_save, and `restore` gets what it saved. */
    void (*snapshot)(bora_task *task);
    void (*restore)(bora_task *task, bora_span saved);

    /* A bolt's `time` is complete: see bora_notify_at. A bolt that has this knows of logical time. */
    void (*notify)(bora_task *task, bora_time time);

    void (*reserved[3])(void); /* leave them NULL */
} bora_component;

/* Once in a program or library, at file scope: BORA_COMPONENTS(&splitter, &counter)
 * It supplies a `main`, which gives way to one in another file, such as a test's. */
#define BORA_COMPONENTS(...)                                                                      \
    static const bora_component *const bora_components[] = {__VA_ARGS__, NULL};                   \
    const bora_module bora_module_v1 = {sizeof(bora_component), bora_components, bora_driver_v1}; \
    __attribute__((weak)) int main(int argc, char **argv)                                         \
    {                                                                                             \
        return bora_main(BORA_MODULE, argc, argv);                                                \
    }

/* What BORA_COMPONENTS defines. The ABI's version is in the name, so a worker reads it and runs nothing. */
typedef struct bora_module {
    size_t component_size;
    const bora_component *const *components; /* ends with NULL */
    const struct bora_driver *(*driver)(void);
} bora_module;

BORA_API extern const bora_module bora_module_v1;
#define BORA_MODULE (&bora_module_v1)

BORA_API const struct bora_driver *bora_driver_v1(void);

/* Serves the component that argv[1] names, as a multilang child, and returns the exit status. */
BORA_API int bora_main(const bora_module *module, int argc, char **argv);

/* ---- Errors, logs and metrics ---- */

typedef enum bora_status {
    BORA_OK,
    BORA_ERROR_FIELD,  /* no such field, item or component */
    BORA_ERROR_TYPE,   /* a value is not of the type asked for, or does not fit it */
    BORA_ERROR_STREAM, /* an undeclared stream, or a direct emit that the groupings do not allow */
    BORA_ERROR_COUNT,  /* more or fewer values than the stream has fields */
    BORA_ERROR_LIMIT,  /* too large, too deep or too many */
    BORA_ERROR_USAGE,  /* a call in the wrong place or order */
    BORA_ERROR_RAISED, /* by bora_raise */
    BORA_ERROR_TIME,   /* a time is in the past, or the component has no logical time */
} bora_status;

BORA_API bora_status bora_status_of(const bora_task *task);

/* Names the component and the cause. NULL if there is no error. */
BORA_API const char *bora_error(const bora_task *task);

/* For an error that the caller has dealt with. It drops the tuple that was being built. */
BORA_API void bora_clear_error(bora_task *task);

/* Leaves an error of the component's own, unless there is one already. */
BORA_API void bora_raise(bora_task *task, const char *format, ...) BORA_PRINTF(2);

typedef enum bora_level {
    BORA_LOG_TRACE,
    BORA_LOG_DEBUG,
    BORA_LOG_INFO,
    BORA_LOG_WARN,
    BORA_LOG_ERROR,
} bora_level;

/* Writes to the worker's log, as printf does too. */
BORA_API void bora_log(bora_task *task, bora_level level, const char *format, ...) BORA_PRINTF(3);

/* A task has up to 256 named numbers, which start at 0. */
BORA_API void bora_metric_add(bora_task *task, const char *name, double amount);
BORA_API void bora_metric_set(bora_task *task, const char *name, double value);

/* ---- A task's surroundings. These results last as long as the task. ---- */

/* The task's own `data_size` bytes, zeroed before `open`. */
BORA_API void *bora_data(const bora_task *task);

BORA_API const char *bora_component_id(const bora_task *task);
BORA_API int bora_task_id(const bora_task *task);

/* Its place among its component's tasks, from 0, and how many they are. */
BORA_API int bora_task_index(const bora_task *task);
BORA_API int bora_task_count(const bora_task *task);

/* Returns how many tasks a component has. Their ids are consecutive from *first. */
BORA_API int bora_tasks_of(bora_task *task, const char *component, int *first);

/* A word after the component's name in its command, from 0. NULL past the last. */
BORA_API const char *bora_argument(const bora_task *task, int index);

/* The folder of the topology's resources. It is a program's working directory, but not a library's. */
BORA_API const char *bora_resources(const bora_task *task);

/* The topology's setting, or the component's own. NULL, or else `fallback`, if it is absent or null. */
BORA_API const bora_value *bora_setting(const bora_task *task, const char *key);
BORA_API int64_t bora_setting_int(bora_task *task, const char *key, int64_t fallback);
BORA_API const char *bora_setting_text(bora_task *task, const char *key, const char *fallback);

/* Milliseconds since 1970, read once for each callback. Timers go by it, and a test controls it. */
BORA_API int64_t bora_now_ms(bora_task *task);

/* ---- Reading ---- */

/* A field by its name, as the bora_as_* call of the same type reads it. */
BORA_API bool bora_get_bool(const bora_tuple *tuple, const char *field);
BORA_API int64_t bora_get_int(const bora_tuple *tuple, const char *field);
BORA_API double bora_get_double(const bora_tuple *tuple, const char *field);
BORA_API char *bora_get_text(const bora_tuple *tuple, const char *field);
BORA_API bora_span bora_get_bytes(const bora_tuple *tuple, const char *field);

/* These results last as long as the tuple. A value is NULL only after an error. */
BORA_API const bora_value *bora_get(const bora_tuple *tuple, const char *field);
BORA_API const bora_value *bora_get_at(const bora_tuple *tuple, int index);
BORA_API int bora_field_count(const bora_tuple *tuple);
BORA_API const char *bora_field_name(const bora_tuple *tuple, int index); /* NULL past the last */
BORA_API const char *bora_source(const bora_tuple *tuple);
BORA_API const char *bora_source_stream(const bora_tuple *tuple);
BORA_API int bora_source_task(const bora_tuple *tuple);

typedef enum bora_type {
    BORA_NULL,
    BORA_BOOL,
    BORA_INT,
    BORA_DOUBLE,
    BORA_TEXT,
    BORA_BYTES,
    BORA_LIST,
    BORA_MAP,
} bora_type;

/* NULL counts as BORA_NULL. */
BORA_API bora_type bora_type_of(const bora_value *value);

BORA_API bool bora_as_bool(bora_task *task, const bora_value *value);
BORA_API int64_t bora_as_int(bora_task *task, const bora_value *value);

/* Takes an integer too. */
BORA_API double bora_as_double(bora_task *task, const bora_value *value);

/* A terminated copy in UTF-8, which the caller may write to. Text that holds a zero byte is an error here. */
BORA_API char *bora_as_text(bora_task *task, const bora_value *value);

/* Takes text too; and a list of numbers from -128 to 255, as JSON carries bytes. It is not always a copy, so
 * it also ends when its tuple is settled. */
BORA_API bora_span bora_as_bytes(bora_task *task, const bora_value *value);

/* Any value, as one line of ASCII. */
BORA_API char *bora_as_json(bora_task *task, const bora_value *value);

/* A list's items, or a map's pairs. */
BORA_API size_t bora_size(bora_task *task, const bora_value *container);

/* A list's items in turn, or a map's key, value, key, value... NULL after the last. */
BORA_API const bora_value *bora_first(bora_task *task, const bora_value *container);
BORA_API const bora_value *bora_next(const bora_value *container, const bora_value *item);

/* NULL, with no error, if the map lacks the key. */
BORA_API const bora_value *bora_find(bora_task *task, const bora_value *map, const char *key);

/* ---- Emitting: put a value for each of the stream's fields, in order, and then emit ---- */

BORA_API void bora_put_null(bora_task *task);
BORA_API void bora_put_bool(bora_task *task, bool value);

/* Java sees an Integer if the number fits one, and else a Long, as from any multilang component. */
BORA_API void bora_put_int(bora_task *task, int64_t value);

/* Java always sees a Long, except over JSON, which has only the other rule. */
BORA_API void bora_put_long(bora_task *task, int64_t value);
BORA_API void bora_put_double(bora_task *task, double value);

/* Text must be UTF-8. */
BORA_API void bora_put_text(bora_task *task, const char *text);
BORA_API void bora_put_text_n(bora_task *task, const char *text, size_t size);
BORA_API void bora_put_bytes(bora_task *task, const void *data, size_t size);

/* A copy, with its Java type. NULL puts a null. */
BORA_API void bora_put(bora_task *task, const bora_value *value);

/* What is put from here to bora_end is inside. A map takes a text key, then its value, and so on. */
BORA_API void bora_begin_list(bora_task *task);
BORA_API void bora_begin_map(bora_task *task);
BORA_API void bora_end(bora_task *task);

/* These return the task's status: unless it is BORA_OK, nothing was sent. They block while the topology is
 * far behind, as may the calls that put, hold, ack or fail after one. The first uses the stream "default". */
BORA_API bora_status bora_emit(bora_task *task);
BORA_API bora_status bora_emit_on(bora_task *task, const char *stream);
BORA_API bora_status bora_emit_direct(bora_task *task, const char *stream, int task_id);

/* ---- Bolts: anchoring and acking by hand ---- */

/* In `execute`: keeps the input from being acked, and returns a copy that lasts until it is settled. From
 * then on the task runs one key at a time. */
BORA_API bora_tuple *bora_hold(bora_tuple *input);

/* Settles a held tuple, frees it, and sets *held to NULL. If that is NULL already, they do nothing. While
 * the task has an error, or if the tuple's `execute` ended with one, bora_ack fails the tuple, since what was
 * to be done for it was not. */
BORA_API void bora_ack(bora_tuple **held);
BORA_API void bora_fail(bora_tuple **held);

/* The next emit is anchored to just the tuples given so, and not to the input unless it is one of them. */
BORA_API void bora_anchor(bora_task *task, const bora_tuple *tuple);

/* The next emit is anchored to nothing. */
BORA_API void bora_unanchor(bora_task *task);

/* ---- Spouts ---- */

/* The next emit starts a tuple tree. If it returns BORA_OK, `acked` or `failed` gets `id` once. */
BORA_API void bora_track(bora_task *task, uint64_t id);

/* In `next`: it is not called again until `fd` is readable, `timeout_ms` has passed, or a tuple has failed.
 * Either may be -1. */
BORA_API void bora_wait(bora_task *task, int fd, int64_t timeout_ms);

/* In `next`: the input has ended. It is called again only after a tuple has failed, to replay that and finish
 * again. When every spout has finished and the topology has drained, `bora run` exits. */
BORA_API void bora_finish(bora_task *task);

/* ---- Logical time ----
 *
 * These need a topology with bora.time.inputs, and a component that runs inside the worker. */

/* Of the running callback: its input's, its notification's, or a spout's epoch. What it emits has that time
 * too. In a bolt's `open` it is 0. Its epoch is BORA_NO_EPOCH for a tick, and for an input that has no time.
 */
BORA_API bora_time bora_time_of(bora_task *task);

/* No tuple with an earlier time is still to come. It waits for the input that is being executed, too. */
BORA_API bora_time bora_frontier(bora_task *task);

/* How many loops the component is in. */
BORA_API int bora_loop_depth(bora_task *task);

/* With a delay bound: the callback's epoch lacks some input, so all that is done in it will be undone. */
BORA_API bool bora_is_tentative(bora_task *task);

/* The next emit has this time. It may be no earlier than the callback's own, or else than a notification that
 * is still to come. A bolt needs a `notify` for this. */
BORA_API void bora_send_at(bora_task *task, bora_time time);

/* Gets a bolt one call of `notify`, once it has executed every tuple of that time or earlier. Calls come in
 * the order of their times. The time may be no earlier than one at which it could send, and `notify` may send
 * at it.
 *
 * A callback that has no time may ask for any, as a query does. That holds nothing back, and its `notify` has
 * no time. */
BORA_API void bora_notify_at(bora_task *task, bora_time time);

/* A spout will emit nothing more before this epoch. It starts in epoch 0. BORA_NO_EPOCH closes its input, as
 * bora_finish does. */
BORA_API void bora_advance(bora_task *task, uint64_t epoch);

/* ---- Bolts: keyed state ----
 *
 * These act on the current key: the input's `key` fields in `execute`, the timer's key in `timer`, or the one
 * that bora_state_next has reached. A value is plain bytes with no pointers, so that it can be moved. */

/* The key's value, to read and change, aligned for any type. It is first made `size` bytes long, and new
 * bytes are zero. The pointer lasts until the value is resized or deleted, or the key changes. It is NULL
 * only for a size over 1 GiB. */
BORA_API void *bora_state(bora_task *task, size_t size);

/* The same only to read. NULL if the key has no value. `size` may be NULL. */
BORA_API const void *bora_state_peek(bora_task *task, size_t *size);

BORA_API void bora_state_delete(bora_task *task);

/* Deletes the key's value after that long, unless this is called again. -1 keeps it for good. */
BORA_API void bora_state_expire(bora_task *task, int64_t delay_ms);

/* Makes the next key that has a value current, in no set order. After the last it returns false, and the
 * callback's own key is current again. A loop that stops sooner leaves its key current.
 *
 * Once `execute` or `timer` has called this or the next, the task runs one key at a time. If it was running
 * several, that callback sees the work of every earlier input, and may see that of some later ones. */
BORA_API bool bora_state_next(bora_task *task);

/* How many keys have a value. */
BORA_API size_t bora_state_count(bora_task *task);

/* One of the current key's fields, from 0. It lasts until the key changes. */
BORA_API const bora_value *bora_key(bora_task *task, int index);

/* Each key has one timer, with or without a value. This sets it anew, or cancels it with -1. */
BORA_API void bora_timer(bora_task *task, int64_t delay_ms);

/* In `snapshot`: appends to what `restore` will get. */
BORA_API void bora_save(bora_task *task, const void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
