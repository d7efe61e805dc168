#include "host/native/builtins.h"

#define STANDARD_STREAM "-"

static const bora_component *const components[] = {&builtin_lines, &builtin_jsonl, NULL};

/* A process is one worker, with one set of standard streams. */
static const HostContext *worker;

bool builtins_are_named_by(char *const *command)
{
    return g_str_has_prefix(command[0], BUILTIN_PREFIX);
}

bool builtins_check(char *const *command, GError **error)
{
    if (!g_str_equal(command[0], builtin_lines.name) && !g_str_equal(command[0], builtin_jsonl.name))
        return error_set(error, ERROR_INVALID, "there is no %s: the built-in components are %s and %s",
                         command[0], builtin_lines.name, builtin_jsonl.name);
    if (g_strv_length((GStrv)command) > 2)
        return error_set(error, ERROR_INVALID, "%s takes one file, or - for a standard stream", command[0]);
    return true;
}

bool builtins_check_outputs(char *const *command, const Component *component, GError **error)
{
    const Stream *stream = component_stream(component, "default");
    if (g_str_equal(command[0], builtin_lines.name) && (stream == NULL || stream->n_fields != 1))
        return error_set(error, ERROR_INVALID,
                         "%s emits one field on the stream 'default': declare just that, as in [line]",
                         command[0]);
    return true;
}

bool builtins_write_to_stdout(char *const *command)
{
    return g_strcmp0(command[0], builtin_jsonl.name) == 0 &&
           (command[1] == NULL || g_str_equal(command[1], STANDARD_STREAM));
}

const bora_module *builtins_module(const HostContext *context)
{
    static const bora_module module = {sizeof(bora_component), components, bora_driver_v1};
    worker = context;
    return &module;
}

const Terminal *builtins_terminal(void)
{
    return &worker->terminal;
}

void builtins_abort(const bora_task *task)
{
    worker->abort_worker(worker->worker, bora_component_id(task), bora_error(task));
}

const Protection *builtins_protection(const bora_task *task)
{
    return &topology_component(worker->topology, bora_component_id(task))->protection;
}

bool builtins_advance_epochs(const bora_task *task)
{
    return topology_component(worker->topology, bora_component_id(task))->clocking.epochs == EPOCHS_BY_CODE;
}

const char *builtins_file(const bora_task *task)
{
    const char *name = bora_argument(task, 0);
    return g_strcmp0(name, STANDARD_STREAM) != 0 ? name : NULL;
}
