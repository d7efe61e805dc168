#include "drpc/broker.h"

#include <string.h>

/* Queues of Party, oldest first. At most one of `queued` and `fetchers` has any. */
typedef struct Function {
    GBytes *name;
    GQueue queued;
    GQueue fetched;
    GQueue fetchers;
} Function;

struct Broker {
    BrokerOptions options;
    GHashTable *functions; /* by name */
    GHashTable *callers;   /* by id */
    GQueue done;
    uint64_t next_id;
    bool is_closed;
};

static void function_free(void *pointer)
{
    Function *function = pointer;
    g_bytes_unref(function->name);
    g_free(function);
}

Broker *broker_new(const BrokerOptions *options)
{
    Broker *broker = g_new(Broker, 1);
    *broker = (Broker){
        .options = *options,
        .functions = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, function_free),
        .callers = g_hash_table_new(g_int64_hash, g_int64_equal),
        .next_id = options->first_id,
    };
    return broker;
}

void broker_free(Broker *broker)
{
    g_assert(g_hash_table_size(broker->functions) == 0);
    g_hash_table_unref(broker->functions);
    g_hash_table_unref(broker->callers);
    g_free(broker);
}

/* ---- Coming and going ---- */

/* `queue` may be NULL. */
static void move(Party *party, GQueue *queue)
{
    if (party->queue != NULL)
        g_queue_unlink(party->queue, &party->link);
    party->queue = queue;
    party->link.data = party;
    if (queue != NULL)
        g_queue_push_tail_link(queue, &party->link);
}

static Function *join(Broker *broker, Party *party, GBytes *name, Nanos now)
{
    party->since = now;
    party->function = g_hash_table_lookup(broker->functions, name);
    if (party->function == NULL) {
        party->function = g_new0(Function, 1);
        party->function->name = g_bytes_ref(name);
        g_hash_table_insert(broker->functions, name, party->function);
    }
    return party->function;
}

static bool is_fetcher(const Party *party)
{
    return party->queue == &party->function->fetchers;
}

void broker_leave(Broker *broker, Party *party)
{
    Function *function = g_steal_pointer(&party->function);
    if (function == NULL)
        return;
    g_hash_table_remove(broker->callers, &party->reply.id);
    move(party, NULL);
    if (function->queued.length + function->fetched.length + function->fetchers.length == 0)
        g_hash_table_remove(broker->functions, function->name);
}

static void release(Broker *broker, Party *party)
{
    broker_leave(broker, party);
    party->is_done = true;
    move(party, &broker->done);
}

/* Takes the text. */
static void settle(Broker *broker, Party *caller, Verdict verdict, GBytes *text)
{
    reply_clear(&caller->reply);
    caller->reply.verdict = verdict;
    caller->reply.text = text;
    release(broker, caller);
}

static G_GNUC_PRINTF(4, 5) void refuse(Broker *broker, Party *caller, Verdict verdict, const char *format,
                                       ...)
{
    va_list values;
    va_start(values, format);
    char *message = g_strdup_vprintf(format, values);
    va_end(values);
    settle(broker, caller, verdict, g_bytes_new_take(message, strlen(message)));
}

/* This message and the time-out's are Storm's, since clients may match them. */
static void refuse_for_shutdown(Broker *broker, Party *caller)
{
    refuse(broker, caller, VERDICT_SERVER_SHUTDOWN, "Server Shutting Down");
}

Party *broker_next_done(Broker *broker)
{
    Party *party = g_queue_peek_head(&broker->done);
    if (party != NULL)
        move(party, NULL);
    return party;
}

/* ---- Requests ---- */

/* A queued caller keeps its arguments in its reply. */
static void match(Broker *broker, Function *function)
{
    Party *caller = g_queue_peek_head(&function->queued);
    Party *fetcher = g_queue_peek_head(&function->fetchers);
    if (caller == NULL || fetcher == NULL)
        return;
    move(caller, &function->fetched);
    release(broker, fetcher);
    fetcher->reply = (Reply){.text = g_steal_pointer(&caller->reply.text), .id = caller->reply.id};
}

static bool admit(Broker *broker, Party *caller, GBytes *name, size_t size)
{
    const BrokerOptions *options = &broker->options;
    const Function *function = g_hash_table_lookup(broker->functions, name);
    if (broker->is_closed)
        refuse_for_shutdown(broker, caller);
    else if (size > options->max_arguments)
        refuse(broker, caller, VERDICT_TOO_LARGE,
               "the arguments are over the limit of %zu bytes: send less, or raise drpc.max_buffer_size",
               options->max_arguments);
    else if (function != NULL && function->queued.length >= options->max_queued)
        refuse(broker, caller, VERDICT_QUEUE_FULL,
               "%u requests for this function are waiting to be fetched: check that an active topology "
               "serves it, or raise drpc.queue.size",
               options->max_queued);
    else if (g_hash_table_size(broker->callers) >= options->max_requests)
        refuse(broker, caller, VERDICT_QUEUE_FULL,
               "the server has %u unanswered requests: try again later, or raise bora.drpc.max.requests",
               options->max_requests);
    return !caller->is_done;
}

void broker_call(Broker *broker, Party *caller, GBytes *name, GBytes *arguments, Nanos now)
{
    if (!admit(broker, caller, name, g_bytes_get_size(arguments)))
        return;
    Function *function = join(broker, caller, name, now);
    caller->reply = (Reply){.text = g_bytes_ref(arguments), .id = broker->next_id++};
    g_hash_table_insert(broker->callers, &caller->reply.id, caller);
    move(caller, &function->queued);
    match(broker, function);
}

void broker_fetch(Broker *broker, Party *fetcher, GBytes *name, Nanos now)
{
    Function *function = join(broker, fetcher, name, now);
    move(fetcher, &function->fetchers);
    match(broker, function);
    broker_review(broker, fetcher, now);
}

void broker_answer(Broker *broker, uint64_t id, Verdict verdict, GBytes *text)
{
    Party *caller = g_hash_table_lookup(broker->callers, &id);
    if (caller != NULL && caller->queue == &caller->function->fetched)
        settle(broker, caller, verdict, g_bytes_ref(text));
}

/* ---- Time ---- */

static Nanos hold_end(const Broker *broker, const Party *fetcher)
{
    Nanos hold = broker->is_closed ? 0 : broker->options.hold;
    return fetcher->since + (fetcher->function->fetched.length > 0 ? MIN(hold, BROKER_BRIEF_HOLD) : hold);
}

Nanos broker_review(Broker *broker, Party *party, Nanos now)
{
    if (party->is_done)
        return NEVER;
    Nanos end = is_fetcher(party) ? hold_end(broker, party) : party->since + broker->options.timeout;
    if (now < end)
        return end;
    if (is_fetcher(party))
        release(broker, party);
    else
        refuse(broker, party, VERDICT_SERVER_TIMEOUT, "Timed Out");
    return NEVER;
}

void broker_close(Broker *broker)
{
    broker->is_closed = true;
    g_autoptr(GList) callers = g_hash_table_get_values(broker->callers);
    for (GList *each = callers; each != NULL; each = each->next)
        refuse_for_shutdown(broker, each->data);

    /* Only fetchers are left, and a function goes with its last. */
    g_autoptr(GList) functions = g_hash_table_get_values(broker->functions);
    for (GList *each = functions; each != NULL; each = each->next) {
        GQueue *fetchers = &((Function *)each->data)->fetchers;
        for (unsigned left = fetchers->length; left > 0; left--)
            release(broker, g_queue_peek_head(fetchers));
    }
}
