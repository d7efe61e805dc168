#include "host/shell/child.h"

#include "base/gist.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define READ_BYTES ((size_t)64 * 1024)
/* More than a pipe can hold: a dead child's own children may go on writing to it. */
#define MOST_DRAIN_READS 32
#define MOST_MOVED_BYTES (16 * READ_BYTES)
/* A recovery waits for this. */
#define RESET_GRACE (50 * MILLISECOND)

void child_init(Child *child, Task *task, const ShellCommand *command, const HostContext *context,
                CustomGrouper custom)
{
    *child =
        (Child){.dialogue = dialogue_new(task, context, custom), .command = command, .process = PROCESS_NONE};
    stderr_log_init(&child->errors, child->dialogue->name);
}

typedef enum {
    PIPE_READ,
    PIPE_EMPTY,
    PIPE_CLOSED,
} PipeResult;

/* Beyond its allowance for pipes, a user's new ones get a page or two. */
#define MOST_WIDE_CHILDREN 16

static atomic_int n_wide_children;

static void count_wide_pipes(Child *child, bool has_wide_pipes)
{
    atomic_fetch_add(&n_wide_children, has_wide_pipes - child->has_wide_pipes);
    child->has_wide_pipes = has_wide_pipes;
}

static PipeResult pipe_result(ssize_t count)
{
    if (count > 0)
        return PIPE_READ;
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? PIPE_EMPTY : PIPE_CLOSED;
}

static PipeResult read_output(Child *child)
{
    Buffer *text = &child->dialogue->heard.text;
    ssize_t count = read(child->process.output, buffer_reserve(text, READ_BYTES), READ_BYTES);
    text->length += (size_t)MAX(count, 0);
    child->pace.bytes_read += (size_t)MAX(count, 0);
    return pipe_result(count);
}

static PipeResult read_errors(Child *child, Nanos now)
{
    char text[READ_BYTES];
    ssize_t count = read(child->process.errors, text, sizeof text);
    PipeResult result = pipe_result(count);
    if (result == PIPE_READ)
        stderr_log_add(&child->errors, (Span){text, (size_t)count}, now);
    return result;
}

static void write_input(Child *child)
{
    Buffer *text = &child->dialogue->to_child;
    if (text->length == 0)
        return;
    ssize_t count =
        write(child->process.input, text->data + child->n_written, text->length - child->n_written);
    /* A child that has closed its input is about to exit, or will be found hung. */
    child->n_written = count < 0 && errno == EPIPE ? text->length : child->n_written + (size_t)MAX(count, 0);
    /* Moving the rest of a large state after each write would take quadratic time. */
    if (text->length - child->n_written <= MAX(child->n_written, MOST_MOVED_BYTES)) {
        buffer_discard(text, child->n_written);
        child->n_written = 0;
    }
    child->pace.bytes_written += (size_t)MAX(count, 0);
}

static void remove_pid_file(const Child *child, int64_t pid)
{
    g_autofree char *path = g_strdup_printf("%s/%" G_GINT64_FORMAT, child->dialogue->context->pid_dir, pid);
    if (pid > 0 && pid != getpid())
        unlink(path);
}

/* Returns how the process ended, for the caller to free. */
static char *bury(Child *child, Nanos now)
{
    atomic_store(&child->dialogue->task->child, 0);
    char *ending = process_reap(&child->process);
    for (int i = 0; i < MOST_DRAIN_READS && read_output(child) == PIPE_READ; i++) {
    }
    for (int i = 0; i < MOST_DRAIN_READS && read_errors(child, now) == PIPE_READ; i++) {
    }
    remove_pid_file(child, child->process.pid);
    remove_pid_file(child, child->dialogue->child_pid);
    process_close(&child->process);
    child->n_written = 0;
    return ending;
}

static void record_restart(const Child *child, const char *command, const char *what_happened,
                           const char *last_words)
{
    Dialogue *dialogue = child->dialogue;
    g_autofree char *last_error = g_steal_pointer(&dialogue->last_error);
    g_autofree char *gist = gist_of(last_error != NULL ? last_error : last_words);
    g_autofree char *cause =
        g_strdup_printf("`%s` %s%s%s", command, what_happened, *gist != '\0' ? ": " : "", gist);
    task_restarted(dialogue->task, cause,
                   child->backoff.deaths > 1 ? child->start_at + BACKOFF_HEALTHY_LIFE : 0);
}

static void schedule_restart(Child *child, const char *what_happened, Nanos now)
{
    const Dialogue *dialogue = child->dialogue;
    Nanos wait = backoff_after_death(&child->backoff, now - child->started_at);
    child->start_at = now + wait;

    g_autofree char *command = g_strjoinv(" ", child->command->argv);
    g_autofree char *last_words = stderr_log_finish(&child->errors, now);
    g_autofree char *summary = g_strdup_printf("the child `%s` %s; restarting it in %d ms", command,
                                               what_happened, (int)(wait / MILLISECOND));
    g_autofree char *report =
        g_strconcat(summary, *last_words != '\0' ? ". The end of its stderr:\n" : "", last_words, NULL);
    log_error(dialogue->name, "%s", report);
    record_restart(child, command, what_happened, last_words);
    dialogue->context->report_error(dialogue->context->worker, dialogue->task->component->id, report);
}

/* `fault` is NULL if the child ended by itself. */
static void replace(Child *child, const char *fault, Nanos now)
{
    g_autofree char *ending = bury(child, now);
    dialogue_child_ended(child->dialogue, now);
    schedule_restart(child, fault != NULL ? fault : ending, now);
}

static void start(Child *child, Nanos now)
{
    g_autoptr(GError) error = NULL;
    child->started_at = now;
    child->errors_closed = false;
    count_wide_pipes(child, false);
    child->pace = (Pace){0};
    if (!process_start(&child->process, child->command, child->dialogue->context->resources_dir, &error)) {
        schedule_restart(child, error->message, now);
        return;
    }
    log_info(child->dialogue->name, "started %s as pid %d", child->command->argv[0], child->process.pid);
    atomic_store(&child->dialogue->task->child, child->process.pid);
    dialogue_child_started(child->dialogue, now);
}

/* 0 if it may be waiting for an answer, or writes in batches of its own. */
static Nanos reading_pause(const Child *child)
{
    const Dialogue *dialogue = child->dialogue;
    if (dialogue->asks_task_ids || dialogue->is_binary)
        return 0;
    return pace_pause(&child->pace, dialogue->role->backlog(dialogue), child->has_wide_pipes);
}

static void keep_pace(Child *child, Nanos now)
{
    if (!pace_update(&child->pace, child->dialogue->reached, now))
        return;
    bool wants_wide = pace_wants_wide_pipes(&child->pace, now);
    if (wants_wide == child->has_wide_pipes || (wants_wide && n_wide_children >= MOST_WIDE_CHILDREN))
        return;
    if (process_resize_pipes(&child->process, wants_wide ? PACE_WIDE_PIPE : 1))
        count_wide_pipes(child, wants_wide);
    else if (wants_wide) /* one of the two may have grown */
        process_resize_pipes(&child->process, 1);
}

static void read_pipes(Child *child, const struct pollfd watches[WATCH_COUNT], Nanos now)
{
    if (watches[WATCH_ERRORS].revents != 0 && read_errors(child, now) == PIPE_CLOSED)
        child->errors_closed = true;
    bool readable = watches[WATCH_OUTPUT].revents != 0 || (child->read_at != 0 && now >= child->read_at);
    size_t before = child->pace.bytes_read;
    PipeResult result = readable ? read_output(child) : PIPE_EMPTY;
    bool may_have_more = child->pace.bytes_read - before == READ_BYTES;
    if (readable)
        child->read_at = result != PIPE_READ ? 0 : may_have_more ? now : now + reading_pause(child);
    keep_pace(child, now);
    if (result == PIPE_CLOSED || watches[WATCH_EXIT].revents != 0)
        replace(child, NULL, now);
}

static void watch_pipes(Child *child, struct pollfd watches[WATCH_COUNT], Nanos *deadline)
{
    Dialogue *dialogue = child->dialogue;
    const Process *process = &child->process;
    bool listens = dialogue_listens(dialogue);
    if (!listens || reading_pause(child) == 0)
        child->read_at = 0;
    bool delayed = child->read_at != 0;
    if (delayed)
        *deadline = MIN(*deadline, child->read_at);

    bool writes = dialogue->to_child.length > 0 && !delayed;
    watches[WATCH_INPUT] = (struct pollfd){.fd = writes ? process->input : -1, .events = POLLOUT};
    watches[WATCH_OUTPUT] =
        (struct pollfd){.fd = listens && !delayed ? process->output : -1, .events = POLLIN};
    watches[WATCH_ERRORS] =
        (struct pollfd){.fd = child->errors_closed ? -1 : process->errors, .events = POLLIN};
    watches[WATCH_EXIT] = (struct pollfd){.fd = process->exited, .events = POLLIN};
}

/* Its pipes are read meanwhile, or a child with much to say as it closes would never get to the end. */
static void await_exit(Child *child, Nanos deadline)
{
    struct pollfd watches[WATCH_COUNT] = {
        [WATCH_INPUT] = {.fd = -1},
        [WATCH_OUTPUT] = {.fd = child->process.output, .events = POLLIN},
        [WATCH_ERRORS] = {.fd = child->process.errors, .events = POLLIN},
        [WATCH_EXIT] = {.fd = child->process.exited, .events = POLLIN},
    };
    for (Nanos now = clock_now(); now < deadline && watches[WATCH_EXIT].revents == 0; now = clock_now()) {
        poll(watches, WATCH_COUNT, (int)((deadline - now) / MILLISECOND) + 1);
        if (watches[WATCH_OUTPUT].revents != 0 && read_output(child) == PIPE_CLOSED)
            watches[WATCH_OUTPUT].fd = -1;
        if (watches[WATCH_ERRORS].revents != 0 && read_errors(child, now) == PIPE_CLOSED)
            watches[WATCH_ERRORS].fd = -1;
    }
}

static void end_process(Child *child, Nanos deadline)
{
    if (child->process.pid != 0) {
        await_exit(child, deadline);
        g_free(bury(child, clock_now()));
    }
    g_free(stderr_log_finish(&child->errors, clock_now()));
}

void child_serve(Child *child, struct pollfd watches[WATCH_COUNT], Nanos now, Nanos *deadline)
{
    if (child->process.pid != 0)
        read_pipes(child, watches, now);

    g_autoptr(GError) fault = NULL;
    if (!dialogue_advance(child->dialogue, now, deadline, &fault))
        replace(child, fault->message, now);
    if (dialogue_wants_reset(child->dialogue, now)) {
        child_dismiss(child);
        end_process(child, now + RESET_GRACE);
        dialogue_reset(child->dialogue, now);
        *deadline = now;
    }
    if (dialogue_wants_child(child->dialogue)) {
        if (now >= child->start_at)
            start(child, now);
        *deadline = MIN(*deadline, child->start_at);
    }

    /* Room for more tuples wakes nobody, so the lane must come round again. */
    bool was_full = child->dialogue->to_child.length >= DIALOGUE_MOST_UNWRITTEN;
    write_input(child);
    if (was_full && child->dialogue->to_child.length == 0)
        *deadline = now;
    watch_pipes(child, watches, deadline);
}

void child_dismiss(Child *child)
{
    if (child->process.pid != 0)
        process_signal(&child->process, SIGTERM);
}

void child_clear(Child *child, Nanos deadline)
{
    end_process(child, deadline);
    dialogue_free(child->dialogue);
}
