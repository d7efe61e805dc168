/* A component as a multilang child: its descriptors, its handshake and its main loop. */
#include "sdk/line.h"

#include "base/clock.h"
#include "sdk/promise.h"
#include "tuple/json_read.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define READ_BYTES ((size_t)64 * 1024)
#define EXIT_USAGE 2

/* An eventfd, global for the signal handler's sake. */
static int termination = -1;

static int64_t monotonic_ms(void)
{
    return clock_now() / MILLISECOND;
}

/* It moves only at the kernel's tick, every few milliseconds, but is cheap enough to read at each tuple. */
static int64_t coarse_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / MILLISECOND;
}

int64_t line_wall_clock(void *line)
{
    (void)line;
    return wall_clock_ms();
}

/* Descriptors and signals */

static void on_termination(int number)
{
    (void)number;
    int saved = errno;
    eventfd_write(termination, 1);
    errno = saved;
}

/* The protocol moves to descriptors of its own, where no printf or getchar can touch it. */
static bool take_streams(Line *line)
{
    line->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    line->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    termination = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (line->input < 0 || line->output < 0 || nothing < 0 || termination < 0 ||
        dup2(nothing, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return false;
    close(nothing);
    (void)fflush(stdout);
    (void)setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_termination, .sa_flags = SA_RESTART}, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    return true;
}

/* Storm reads a child's standard error only between its own writes, so a child that printed there could block
 * them both for good. A file never blocks. */
static void print_to_file(Line *line)
{
    line->printed = memfd_create("stdout", MFD_CLOEXEC);
    if (line->printed >= 0) {
        fcntl(line->printed, F_SETFL, O_APPEND);
        dup2(line->printed, STDOUT_FILENO);
    }
}

static void log_what_was_printed(Line *line)
{
    off_t size = lseek(line->printed, 0, SEEK_END);
    if (size <= 0)
        return;
    Buffer printed = {0};
    char *text = buffer_extend(&printed, (size_t)size + 1);
    ssize_t count = pread(line->printed, text, (size_t)size, 0);
    text[count > 0 && ftruncate(line->printed, 0) == 0 ? count : 0] = '\0';
    for (char *rest = NULL, *each = strtok_r(text, "\n", &rest); each != NULL;
         each = strtok_r(NULL, "\n", &rest))
        line->protocol->port.log(line, BORA_LOG_INFO, each);
    buffer_clear(&printed);
}

/* A worker that has gone is noticed at the next read. */
static void write_all(Line *line)
{
    if (line->printed >= 0)
        log_what_was_printed(line);
    for (size_t done = 0; done < line->to_worker.length;) {
        ssize_t count = write(line->output, line->to_worker.data + done, line->to_worker.length - done);
        if (count < 0 && errno != EINTR)
            break;
        done += count > 0 ? (size_t)count : 0;
    }
    line->to_worker.length = line->executing.emit = 0;
    line->written_ms = coarse_ms();
}

/* Returns false at the end of the input. */
static bool read_more(Line *line)
{
    ssize_t count = read(line->input, buffer_reserve(&line->heard, READ_BYTES), READ_BYTES);
    line->heard.length += count > 0 ? (size_t)count : 0;
    return count > 0 || (count < 0 && errno == EINTR);
}

/* Serving */

static void release_settled(Line *line)
{
    buffer_append(&line->to_worker, line->settled.data, line->settled.length);
    line->settled.length = 0;
}

void line_pause(Line *line)
{
    int64_t delay_ms = line->is_restoring ? -1 : line->driver->pause(line->task);
    release_settled(line);
    line->timer_ms = delay_ms >= 0 ? monotonic_ms() + delay_ms : -1;
}

static void pause_and_write(Line *line)
{
    line_pause(line);
    write_all(line);
}

bool line_breathe(Line *line)
{
    bool is_due = coarse_ms() > line->written_ms;
    if (is_due)
        pause_and_write(line);
    return is_due;
}

void line_write_if_full(Line *line)
{
    if (line->to_worker.length >= READ_BYTES)
        write_all(line);
}

static bool rest_is_over(const Line *line)
{
    if (line->rest.kind != REST_WAIT)
        return line->rest.kind == REST_NONE;
    return (line->rest_until_ms >= 0 && monotonic_ms() >= line->rest_until_ms) ||
           poll(&(struct pollfd){.fd = line->rest.fd, .events = POLLIN}, 1, 0) > 0;
}

bool line_poll_spout(Line *line)
{
    if (!rest_is_over(line))
        return false;
    uint64_t before = line->n_emits;
    line->rest = line->driver->next(line->task);
    /* The clock is read in whole milliseconds, so one more makes sure of the full wait. */
    bool has_limit = line->rest.kind == REST_WAIT && line->rest.timeout_ms >= 0;
    line->rest_until_ms =
        has_limit ? monotonic_ms() + line->rest.timeout_ms + (line->rest.timeout_ms > 0) : -1;
    return line->n_emits != before;
}

void line_tell_outcome(Line *line, uint64_t id, bool is_ack)
{
    if (!is_ack)
        line->rest.kind = REST_NONE;
    line->driver->outcome(line->task, id, is_ack);
}

Saved line_snapshot(Line *line, bool only_changes, SnapshotSink sink)
{
    line_pause(line);
    bool went_well = true;
    for (uint32_t slice = 0; slice <= STATE_OWN && went_well; slice++)
        went_well = line->driver->snapshot(line->task, slice, only_changes, sink, line);
    return !went_well ? SAVED_NOTHING : only_changes && line->has_keys ? SAVED_CHANGES : SAVED_WHOLE;
}

void line_restore(Line *line)
{
    if (!line->driver->restore(line->task, buffer_span(&line->piece)))
        line->protocol->refuse(line, "");
    buffer_clear(&line->piece);
}

static void hear_all(Line *line)
{
    Span heard = buffer_span(&line->heard);
    size_t done = 0;
    for (size_t size = 1; size > 0 && line->fault == NULL; done += size)
        size = line->protocol->hear(line, (Span){heard.start + done, heard.length - done});
    buffer_discard(&line->heard, done);
}

/* Returns false when it is time to end. */
static bool await_more(Line *line)
{
    bool wakes = line->rest.kind == REST_WAIT && line->protocol->wake != NULL;
    int64_t until_ms = wakes ? line->rest_until_ms : line->timer_ms;
    int64_t left_ms = until_ms - monotonic_ms();
    struct pollfd watches[] = {
        {.fd = line->input, .events = POLLIN},
        {.fd = termination, .events = POLLIN},
        {.fd = wakes ? line->rest.fd : -1, .events = POLLIN},
    };
    poll(watches, sizeof watches / sizeof *watches,
         until_ms < 0        ? -1
         : left_ms < 0       ? 0
         : left_ms < INT_MAX ? (int)left_ms
                             : INT_MAX);
    if (wakes && rest_is_over(line)) {
        line->rest.kind = REST_NONE;
        line->protocol->wake(line);
    }
    return watches[1].revents == 0 && (watches[0].revents == 0 || read_more(line));
}

static void serve(Line *line)
{
    do {
        hear_all(line);
        pause_and_write(line);
    } while (line->fault == NULL && await_more(line));
    line->driver->close(line->task);
    release_settled(line);
}

/* The handshake */

static bool is_offered_binary(const Value *handshake)
{
    const Value *versions = value_find(value_find(handshake, "bora"), "binary");
    if (!value_is(versions, VALUE_LIST))
        return false;
    for (const Value *version = value_first(versions); version < value_next(versions);
         version = value_next(version)) {
        if (value_is_integer(version) && value_integer(version) == PROTOCOL_VERSION)
            return true;
    }
    return false;
}

/* By which Storm's supervisor finds the children of a dead worker. */
static void make_pid_file(const Value *dir)
{
    char path[PATH_MAX];
    if (!value_is(dir, VALUE_TEXT))
        return;
    (void)snprintf(path, sizeof path, "%.*s/%d", (int)value_span(dir).length, value_span(dir).start,
                   getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file >= 0)
        close(file);
}

/* Returns the handshake's size, or 0. */
static size_t shake_hands(Line *line)
{
    size_t size = 0;
    while ((size = json_message_size(line, buffer_span(&line->heard))) == 0 && await_more(line)) {
    }
    if (size == 0 || json_read((Span){(const char *)line->heard.data, size}, &line->handshake) == 0) {
        line->fault = "no handshake came on standard input: name this program in a topology, and run that";
        return 0;
    }
    const Value *handshake = value_at(&line->handshake, 0);
    line->is_on_bora = value_find(handshake, "bora") != NULL;
    if (!line->is_on_bora)
        print_to_file(line);
    make_pid_file(value_find(handshake, "pidDir"));
    line->protocol = is_offered_binary(handshake) ? &binary_protocol : &json_protocol;
    json_answer_handshake(line, line->protocol == &binary_protocol);
    write_all(line);
    return size;
}

/* Returns false if the code cannot. */
static bool accept_promise(Line *line, const bora_module *module, const char *name)
{
    const Value *state = value_find(value_find(value_at(&line->handshake, 0), "bora"), "state");
    bora_component code;
    promise_find_code(module, name, &code);
    line->has_keys = promise_has_key(&code);
    const char *fault =
        state != NULL ? promise_fault(&code, value_is_text(state, "none"), value_is_text(state, "snapshot"))
                      : NULL;
    if (fault != NULL) {
        line->protocol->refuse(line, fault);
        write_all(line);
    }
    return fault == NULL;
}

static int run(Line *line, const bora_module *module, const char *const *words)
{
    size_t size = shake_hands(line);
    if (size == 0 || !accept_promise(line, module, words[0]))
        return EXIT_USAGE;
    char folder[PATH_MAX];
    line->task = line->driver->open(&(Opening){
        .module = module,
        .words = words,
        .handshake = {(const char *)line->heard.data, size},
        .resources = getcwd(folder, sizeof folder) != NULL ? folder : ".",
        .port = &line->protocol->port,
        .context = line,
    });
    buffer_discard(&line->heard, size);
    if (line->task != NULL)
        serve(line);
    if (line->fault != NULL)
        line->protocol->port.report(line, line->fault);
    (void)fflush(stdout); /* a last line with no end, which the file for prints would get too late */
    write_all(line);
    return line->task != NULL && line->fault == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int explain(const bora_module *module, const char *program)
{
    (void)fprintf(
        stderr,
        "This program holds spouts or bolts. Name one in a topology, and run that with `bora run`:\n");
    for (const bora_component *const *each = module->components; *each != NULL; each++)
        (void)fprintf(stderr, "  [%s, %s]\n", program, (*each)->name != NULL ? (*each)->name : "");
    return EXIT_USAGE;
}

int bora_main(const bora_module *module, int argc, char **argv)
{
    if (argc < 1 || isatty(STDIN_FILENO) || (argc > 1 && strcmp(argv[1], "--help") == 0))
        return explain(module, argc > 0 ? argv[0] : "PROGRAM");
    Line line = {.driver = bora_driver_v1(), .printed = -1, .timer_ms = -1};
    if (!take_streams(&line)) {
        perror("cannot set up the standard streams");
        return EXIT_FAILURE;
    }
    int status = run(&line, module, (const char *const *)argv + 1);
    if (line.fault != NULL)
        (void)fprintf(stderr, "%s: %s\n", argv[0], line.fault);
    buffer_clear(&line.handshake);
    buffer_clear(&line.heard);
    buffer_clear(&line.message);
    buffer_clear(&line.to_worker);
    buffer_clear(&line.settled);
    buffer_clear(&line.piece);
    return status;
}
