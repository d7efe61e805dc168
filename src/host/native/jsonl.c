/* `bora:jsonl`: a bolt that appends each input to a file or to standard output, as a JSON object on a line,
 * and acks it once it is written. */
#include "host/native/builtins.h"

#include "tuple/json_write.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *name;
    int fd;
    Buffer text;
    Buffer held;  /* the tuples that it stands for */
    bool is_torn; /* the output does not end with a whole line */
} Writer;

/* A pipe takes a long write in parts, between which another task's lines could land. */
static GMutex writing;

static bool ends_mid_line(int dir, const char *name, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    char last = '\n';
    int reader = openat(dir, name, O_RDONLY | O_CLOEXEC);
    bool is_read = reader >= 0 && pread(reader, &last, 1, status.st_size - 1) == 1;
    if (reader >= 0)
        close(reader);
    return is_read && last != '\n';
}

/* At once and under the lock, so that no other task's line joins it first. */
static void end_torn_line(Writer *writer, int dir)
{
    g_mutex_lock(&writing);
    writer->is_torn = ends_mid_line(dir, writer->name, writer->fd) && write(writer->fd, "\n", 1) != 1;
    g_mutex_unlock(&writing);
}

static void open_writer(bora_task *task)
{
    Writer *writer = bora_data(task);
    const Terminal *terminal = builtins_terminal();
    const char *name = builtins_file(task);
    writer->name = name != NULL ? name : "standard output";
    /* The worker's own goes to its log. */
    writer->fd = terminal->output >= 0 ? terminal->output : STDOUT_FILENO;
    if (name != NULL && !g_path_is_absolute(name) && terminal->dir < 0)
        bora_raise(task, "%s would be removed with the topology: give an absolute path", name);
    else if (name != NULL &&
             (writer->fd = openat(terminal->dir, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) < 0)
        bora_raise(task, "cannot write to %s: %s. Make its folder, or choose another path", name,
                   g_strerror(errno));
    else if (name != NULL)
        end_torn_line(writer, terminal->dir);
}

static void close_writer(bora_task *task)
{
    Writer *writer = bora_data(task);
    buffer_clear(&writer->text);
    buffer_clear(&writer->held);
    if (builtins_file(task) != NULL)
        close(writer->fd);
}

static void add_line(bora_task *task, bora_tuple *input)
{
    Writer *writer = bora_data(task);
    Buffer *text = &writer->text;
    buffer_append_text(text, writer->is_torn && text->length == 0 ? "\n{" : "{");
    for (int i = 0; i < bora_field_count(input); i++) {
        buffer_append_text(text, i > 0 ? "," : "");
        json_write_text(span_of(bora_field_name(input, i)), text);
        buffer_append_byte(text, ':');
        json_write((const Value *)bora_get_at(input, i), text);
    }
    buffer_append_text(text, "}\n");
    *BUFFER_PUSH(&writer->held, bora_tuple *) = bora_hold(input);
}

/* Returns an errno. */
static int write_text(Writer *writer)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&writing);
    for (size_t done = 0; done < writer->text.length;) {
        ssize_t count = write(writer->fd, writer->text.data + done, writer->text.length - done);
        if (count > 0) {
            done += (size_t)count;
            writer->is_torn = writer->text.data[done - 1] != '\n';
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void write_lines(bora_task *task)
{
    Writer *writer = bora_data(task);
    int failure = write_text(writer);
    /* When the reader of standard output leaves, `bora run` stops. */
    if (failure != 0 && !(failure == EPIPE && builtins_file(task) == NULL))
        bora_raise(task, "cannot write to %s: %s%s", writer->name, g_strerror(failure),
                   failure == ENOSPC ? ": free some space on that disk" : "");
    for (size_t i = 0; i < BUFFER_COUNT(&writer->held, bora_tuple *); i++)
        (failure == 0 ? bora_ack : bora_fail)(BUFFER_ITEMS(&writer->held, bora_tuple *) + i);
    writer->text.length = writer->held.length = 0;
}

const bora_component builtin_jsonl = {
    .name = BUILTIN_PREFIX "jsonl",
    .data_size = sizeof(Writer),
    .open = open_writer,
    .close = close_writer,
    .execute = add_line,
    .flush = write_lines,
};
