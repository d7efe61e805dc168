#include "worker/backlog.h"

#include <unistd.h>

#define FILE_NAME "errors.jsonl"

struct Backlog {
    char *path;
    GQueue messages; /* oldest first, each owning its texts */
    int64_t last_number;
    bool is_saved;
};

static void message_free(void *pointer)
{
    Message *message = pointer;
    g_free((char *)message->component);
    g_free((char *)message->text);
    g_free(message);
}

Backlog *backlog_new(const char *worker_dir)
{
    Backlog *backlog = g_new(Backlog, 1);
    *backlog = (Backlog){.path = g_build_filename(worker_dir, FILE_NAME, NULL), .is_saved = true};
    return backlog;
}

void backlog_free(Backlog *backlog)
{
    g_queue_clear_full(&backlog->messages, message_free);
    g_free(backlog->path);
    g_free(backlog);
}

static void drop_surplus(Backlog *backlog, const char *component)
{
    unsigned count = 0;
    for (GList *node = backlog->messages.tail; node != NULL; node = node->prev) {
        Message *message = node->data;
        if (message->type == MESSAGE_ERROR && g_strcmp0(message->component, component) == 0 &&
            ++count > BACKLOG_DEPTH) {
            g_queue_delete_link(&backlog->messages, node);
            message_free(message);
            return;
        }
    }
}

const Message *backlog_add(Backlog *backlog, MessageType type, const char *component, const char *text)
{
    Message *message = g_new(Message, 1);
    *message = (Message){.type = type,
                         .component = g_strdup(component),
                         .text = g_strndup(text, strnlen(text, LINK_LONGEST_TEXT)),
                         .number = ++backlog->last_number};
    g_queue_push_tail(&backlog->messages, message);
    drop_surplus(backlog, component);
    backlog->is_saved = false;
    return g_queue_peek_tail(&backlog->messages);
}

void backlog_confirm(Backlog *backlog, int64_t number)
{
    for (const Message *oldest;
         (oldest = g_queue_peek_head(&backlog->messages)) != NULL && oldest->number <= number;) {
        message_free(g_queue_pop_head(&backlog->messages));
        backlog->is_saved = false;
    }
    /* What was saved must not be reported a second time. */
    if (g_queue_is_empty(&backlog->messages))
        backlog_save(backlog);
}

void backlog_resend(const Backlog *backlog, Link *link)
{
    for (const GList *node = backlog->messages.head; node != NULL; node = node->next)
        link_send(link, node->data);
}

void backlog_save(Backlog *backlog)
{
    if (backlog->is_saved)
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (const GList *node = backlog->messages.head; node != NULL; node = node->next)
        message_encode(node->data, lines);
    if (lines->len == 0)
        unlink(backlog->path);
    backlog->is_saved =
        lines->len == 0 || g_file_set_contents_full(backlog->path, lines->str, (gssize)lines->len,
                                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

void backlog_read(const char *worker_dir, MessageHandler handle, void *receiver)
{
    g_autofree char *path = g_build_filename(worker_dir, FILE_NAME, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (GStrv line = lines; *line != NULL; line++)
        message_decode(*line, handle, receiver);
}
