/* What commands print: data on standard output, messages on standard error, and no control codes on either.
 */
#pragma once

#include "base/clock.h"
#include "base/conf.h"

/* Appends `size` bytes of anyone's text. Of the control characters, only newlines and tabs stay as they are.
 */
void output_append_lines(GString *safe, const char *text, size_t size);

/* Appends the value as one line of JSON, with every control character escaped. */
void output_append_json(GString *safe, json_object *value);

/* Sets a member to the text, or to null if that is NULL. */
void output_set_text(json_object *object, const char *key, const char *text);

/* Sets a member to a number that prints with three decimals. */
void output_set_figure(json_object *object, const char *key, double figure);

/* A copy of just these members, with null for a missing one, so that what --json prints has one shape. */
json_object *output_pick(json_object *object, const char *const *keys);

/* Such as "45s", "3m 20s" or "2d 4h". The caller frees it. */
char *output_duration(int64_t secs);

/* In local time, to the second. The caller frees it. */
char *output_time(int64_t epoch_secs);

/* Writes text that is safe already, at once. A reader that has left is no error. Any other failure is told,
 * and exits. */
void output_write(const char *safe);

/* These make their text safe. A line's own newlines are escaped, and one is added. */
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void output_json(json_object *value);
void output_note(const char *format, ...) G_GNUC_PRINTF(1, 2); /* on standard error */

/* Waits that long, which may be 0. Returns false, and at once, if standard output has lost its reader. */
bool output_linger(Nanos time);
