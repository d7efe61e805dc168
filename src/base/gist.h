#pragma once

/* The one line of an error that says the most: the root cause of a Java stack trace, or the exception in a
 * script's traceback. It is empty for blank text. The caller frees it. */
char *gist_of(const char *text);
