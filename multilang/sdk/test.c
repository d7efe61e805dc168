/* The test harness: a driver whose port writes a transcript. */
#include "bora_test.h"

#include "base/memory.h"
#include "sdk/arena.h"
#include "sdk/snapshot.h"
#include "sdk/test_place.h"
#include "tuple/json_read.h"
#include "tuple/json_write.h"

#include <inttypes.h>
#include <stdio.h>

struct bora_test {
    const Driver *driver;
    bora_task *task; /* NULL if it did not open */
    Buffer place;
    Arena arena; /* reset at each step */
    int64_t now_ms;
    int64_t timer_ms; /* or -1 */
    uint64_t n_inputs;
    bool is_active;
    Buffer transcript;
    bool has_unseen_error;
    Buffer taken;
    Buffer snapshot;
    int n_failures;
};

static void note(bora_test *test, const char *format, ...) BORA_PRINTF(2);

static void note(bora_test *test, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_append_text(&test->transcript, arena_format(&test->arena, format, arguments));
    va_end(arguments);
}

static void complain(bora_test *test, const char *mistake, const char *subject)
{
    (void)fprintf(stderr, "bora_test: %s: %s\n", mistake, subject);
    test->n_failures++;
}

/* The port */

static void emit(void *test, const Outgoing *outgoing)
{
    note(test, "emit %s ", outgoing->stream_id);
    json_write(outgoing->values, &((bora_test *)test)->transcript);
    if (outgoing->direct_task != 0)
        note(test, " task %" PRId32, outgoing->direct_task);
    if (outgoing->is_tracked)
        note(test, " id %" PRIu64, outgoing->id);
    for (size_t i = 0; i < outgoing->n_anchors; i++)
        note(test, "%s %" PRIu64, i == 0 ? " anchors" : "", outgoing->anchors[i]);
    note(test, "\n");
}

static void settle(void *test, uint64_t ticket, bool is_ack)
{
    note(test, "%s %" PRIu64 "\n", is_ack ? "ack" : "fail", ticket);
}

static void write_log(void *test, bora_level level, const char *text)
{
    static const char *const names[] = {"TRACE", "DEBUG", "INFO", "WARN", "ERROR"};
    note(test, "log %s %s\n", names[level], text);
}

static void report(void *test, const char *error)
{
    note(test, "error %s\n", error);
    ((bora_test *)test)->has_unseen_error = true;
}

static void metric(void *test, const char *name, double value)
{
    note(test, "metric %s %.15g\n", name, value);
}

static int64_t read_clock(void *test)
{
    return ((bora_test *)test)->now_ms;
}

/* Steps */

static void end_step(bora_test *test)
{
    int64_t delay_ms = test->driver->pause(test->task);
    test->timer_ms = delay_ms >= 0 ? test->now_ms + delay_ms : -1;
    arena_reset(&test->arena);
}

static bool may_step(bora_test *test, bool needs_spout, const char *call)
{
    if (test->task != NULL && test->driver->is_spout(test->task) != needs_spout) {
        complain(test, needs_spout ? "this is for a spout" : "this is for a bolt", call);
        return false;
    }
    return test->task != NULL;
}

static const char *const *read_words(bora_test *test, const char *name, const Value *arguments)
{
    size_t count = arguments != NULL ? value_count(arguments) : 0;
    const char **words = arena_take(&test->arena, (count + 2) * sizeof *words);
    words[0] = name;
    for (uint32_t i = 0; i < count; i++) {
        const Value *argument = value_item(arguments, i);
        Buffer json = {0};
        json_write(argument, &json);
        words[1 + i] = arena_copy(&test->arena,
                                  argument->type == VALUE_TEXT ? value_span(argument) : buffer_span(&json));
        buffer_clear(&json);
    }
    words[count + 1] = NULL;
    return words;
}

bora_test *bora_test_new(const bora_module *module, const char *name, const char *place)
{
    static const Port port = {sizeof(Port), emit,   NULL,       settle, write_log,
                              report,       metric, read_clock, NULL,   NULL};
    bora_test *test = memory_zeroed(sizeof *test);
    test->driver = module->driver();
    test->timer_ms = -1;
    const char *fault = json_read(span_of(place), &test->place) > 0
                            ? test_place_check(value_at(&test->place, 0))
                            : "the place is not JSON";
    if (fault != NULL) {
        complain(test, fault, place);
        return test;
    }

    Buffer handshake = {0};
    test_place_write_handshake(value_at(&test->place, 0), name, &handshake);
    const char *const *words = read_words(test, name, value_find(value_at(&test->place, 0), "arguments"));
    test->task = test->driver->open(&(Opening){module, words, buffer_span(&handshake), ".", &port, test});
    buffer_clear(&handshake);
    if (test->task != NULL)
        end_step(test);
    return test;
}

int bora_test_end(bora_test **place)
{
    bora_test *test = *place;
    if (test == NULL)
        return 0;
    if (test->task != NULL)
        test->driver->close(test->task);
    if (test->has_unseen_error)
        complain(test, "an error was not expected", bora_test_take(test));
    int n_failures = test->n_failures;
    buffer_clear(&test->place);
    buffer_clear(&test->transcript);
    buffer_clear(&test->taken);
    buffer_clear(&test->snapshot);
    arena_clear(&test->arena);
    free(test);
    *place = NULL;
    return n_failures;
}

/* Bolts */

void bora_test_send_from(bora_test *test, const char *source, const char *stream, const char *values)
{
    if (!may_step(test, false, "bora_test_send"))
        return;
    const Value *fields = test_place_input(value_at(&test->place, 0), source, stream);
    Buffer packed = {0};
    if (!value_is(fields, VALUE_LIST)) {
        complain(test, "the place has no such input", values);
    } else if (json_read(span_of(values), &packed) == 0 || !value_is(value_at(&packed, 0), VALUE_LIST) ||
               value_count(value_at(&packed, 0)) != value_count(fields)) {
        complain(test, "a tuple must be a JSON list with a value for each of its input's fields", values);
    } else {
        test->driver->begin_run(test->task, span_of(source), span_of(stream), 0);
        test->driver->execute(test->task, value_at(&packed, 0), ++test->n_inputs, NULL);
        end_step(test);
    }
    buffer_clear(&packed);
}

void bora_test_send(bora_test *test, const char *values)
{
    if (test->task == NULL)
        return;
    Span source, stream;
    test_place_first_input(value_at(&test->place, 0), &source, &stream);
    bora_test_send_from(test, arena_copy(&test->arena, source), arena_copy(&test->arena, stream), values);
}

void bora_test_tick(bora_test *test)
{
    if (may_step(test, false, "bora_test_tick")) {
        test->driver->tick(test->task);
        end_step(test);
    }
}

void bora_test_advance(bora_test *test, int64_t ms)
{
    int64_t until_ms = test->now_ms + (ms > 0 ? ms : 0);
    while (test->timer_ms >= 0 && test->timer_ms <= until_ms) {
        test->now_ms = test->timer_ms;
        end_step(test);
    }
    test->now_ms = until_ms;
}

/* Spouts */

void bora_test_set_active(bora_test *test, bool active)
{
    if (may_step(test, true, "bora_test_set_active") && active != test->is_active) {
        test->is_active = active;
        test->driver->set_active(test->task, active);
        end_step(test);
    }
}

void bora_test_next(bora_test *test)
{
    if (!may_step(test, true, "bora_test_next"))
        return;
    bora_test_set_active(test, true);
    Rest rest = test->driver->next(test->task);
    if (rest.kind == REST_WAIT)
        note(test, "wait fd %d ms %" PRId64 "\n", rest.fd, rest.timeout_ms);
    else if (rest.kind == REST_FINISH)
        note(test, "finish\n");
    end_step(test);
}

static void tell_outcome(bora_test *test, uint64_t id, bool is_ack)
{
    if (may_step(test, true, is_ack ? "bora_test_ack" : "bora_test_fail")) {
        test->driver->outcome(test->task, id, is_ack);
        end_step(test);
    }
}

void bora_test_ack(bora_test *test, uint64_t id)
{
    tell_outcome(test, id, true);
}

void bora_test_fail(bora_test *test, uint64_t id)
{
    tell_outcome(test, id, false);
}

/* State */

static void keep_slice(void *snapshot, Span bytes)
{
    buffer_append(snapshot, bytes.start, bytes.length);
}

bora_span bora_test_snapshot(bora_test *test, bool only_changes)
{
    test->snapshot.length = 0;
    for (uint32_t slice = 0; test->task != NULL && slice <= STATE_OWN; slice++)
        test->driver->snapshot(test->task, slice, only_changes, keep_slice, &test->snapshot);
    return (bora_span){buffer_span(&test->snapshot).start, test->snapshot.length};
}

void bora_test_restore(bora_test *test, bora_span snapshot)
{
    if (test->task == NULL)
        return;
    for (size_t done = 0, size = 0; done < snapshot.size; done += size) {
        size = snapshot_size((Span){snapshot.data + done, snapshot.size - done});
        if (!test->driver->restore(test->task, (Span){snapshot.data + done, size}))
            break;
    }
    end_step(test);
}

/* The transcript */

const char *bora_test_take(bora_test *test)
{
    buffer_clear(&test->taken);
    test->taken = test->transcript;
    test->transcript = (Buffer){0};
    test->has_unseen_error = false;
    buffer_append_byte(&test->taken, '\0');
    return (const char *)test->taken.data;
}

bool bora_test_expect(bora_test *test, const char *transcript, const char *file, int line)
{
    const char *found = bora_test_take(test);
    bool agrees = strcmp(found, transcript) == 0;
    if (!agrees)
        (void)fprintf(stderr, "%s:%d: expected\n%s-- but found\n%s--\n", file, line, transcript, found);
    test->n_failures += !agrees;
    return agrees;
}
