/* The components that need no code: `bora:lines` and `bora:jsonl`. They are written on the SDK, as a user's
 * are. */
#pragma once

#include "base/error.h"
#include "bora.h"
#include "host/host.h"

#define BUILTIN_PREFIX "bora:"

/* Whether the command has their prefix, rightly or not. */
bool builtins_are_named_by(char *const *command);
bool builtins_check(char *const *command, GError **error);
bool builtins_check_outputs(char *const *command, const Component *component, GError **error);
bool builtins_write_to_stdout(char *const *command);

/* Its components are named with the prefix. Call it before any lane starts. It borrows the context. */
const bora_module *builtins_module(const HostContext *context);

/* For the components. */

extern const bora_component builtin_lines;
extern const bora_component builtin_jsonl;

const Terminal *builtins_terminal(void);

/* Ends the worker with the task's error, as one in `open` would. */
void builtins_abort(const bora_task *task);

const Protection *builtins_protection(const bora_task *task);

/* Whether the topology leaves its epochs to its code. */
bool builtins_advance_epochs(const bora_task *task);

/* NULL for a standard stream. */
const char *builtins_file(const bora_task *task);
