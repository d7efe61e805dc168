/* Storm's ShellComponent holds exactly two words, a program and a script. A command of another length travels
 * as `env` and `-S'word' 'word'...`, which means the same to a stock worker. */
#pragma once

#include <glib.h>

/* Two words, whatever the length of `words`, which is at least one. The caller owns the result. */
GStrv command_fold(const char *const *words);

/* The command that was folded, or else these two words. The caller owns the result. */
GStrv command_unfold(const char *program, const char *script);
