/* Drives one spout or bolt with no worker, under a clock that only the test moves.
 *
 * What the component does is written to a transcript, a line for each act, which the test compares:
 *
 *     emit default ["a",1] anchors 1      emit lines ["text"] id 7      emit work [3] task 4
 *     ack 1      fail 2      log INFO text      error text      metric name 2
 *     wait fd 5 ms 100      finish
 *
 * JSON is read leniently, so keys and plain words need no quotes, and text may be in single ones. A mistake
 * in driving the test is printed, and counts as a failure. */
#ifndef BORA_TEST_H
#define BORA_TEST_H

#include "bora.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bora_test bora_test;

/* Opens the component of that name, with the clock at 0. `place` is a JSON object, of which each member is
 * optional:
 *
 *     inputs     [word], for the stream "default" of "source"; or {split: {default: [word]}}
 *     outputs    [word, count], for the stream "default"; or {default: [word, count], errors: [line]}
 *     settings   {window.secs: 10}
 *     arguments  [input.txt]
 *     tasks      {sink: 3}: other components, whose task ids follow this one's, which is 1 */
BORA_API bora_test *bora_test_new(const bora_module *module, const char *name, const char *place);

/* Closes the component, frees the test and sets *test to NULL. Returns how many expectations failed. An error
 * in the transcript that no expectation has seen counts too. */
BORA_API int bora_test_end(bora_test **test);

/* Bolts. `values` is a JSON list. Inputs are numbered from 1, and the first call sends on the first input. */
BORA_API void bora_test_send(bora_test *test, const char *values);
BORA_API void bora_test_send_from(bora_test *test, const char *source, const char *stream,
                                  const char *values);
BORA_API void bora_test_tick(bora_test *test);

/* Moves the clock. Each timer and expiry on the way happens at its own time. */
BORA_API void bora_test_advance(bora_test *test, int64_t ms);

/* Spouts. The first call of `next` activates. */
BORA_API void bora_test_next(bora_test *test);
BORA_API void bora_test_ack(bora_test *test, uint64_t id);
BORA_API void bora_test_fail(bora_test *test, uint64_t id);
BORA_API void bora_test_set_active(bora_test *test, bool active);

/* The task's state: all of it, or what has changed since the last snapshot or restore. The result lasts until
 * the test's next snapshot. */
BORA_API bora_span bora_test_snapshot(bora_test *test, bool only_changes);

/* Takes a whole snapshot, or the changes that follow the last one restored. A refusal is in the transcript.
 */
BORA_API void bora_test_restore(bora_test *test, bora_span snapshot);

/* The transcript since it was last taken, with a newline after each line. It lasts until the next take. */
BORA_API const char *bora_test_take(bora_test *test);

/* Takes the transcript. If it differs, prints both and counts a failure. */
#define BORA_EXPECT(test, transcript) bora_test_expect(test, transcript, __FILE__, __LINE__)
BORA_API bool bora_test_expect(bora_test *test, const char *transcript, const char *file, int line);

#ifdef __cplusplus
}
#endif

#endif
