#include "drpc/broker.h"
#include "drpc/need.h"
#include "drpc/services.h"
#include "drpc/switchboard.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#define TIMEOUT (60 * SECOND)
#define HOLD (10 * MILLISECOND)
#define FIRST_ID 700

static Broker *broker;
static Party parties[16];
static unsigned n_parties;

static void open_broker(Nanos hold)
{
    broker = broker_new(&(BrokerOptions){.timeout = TIMEOUT,
                                         .hold = hold,
                                         .max_queued = 2,
                                         .max_requests = 4,
                                         .max_arguments = 5,
                                         .first_id = FIRST_ID});
}

static void start(void)
{
    open_broker(HOLD);
}

/* Freeing asserts that no function has outlived its parties. */
static void stop(void)
{
    broker_close(broker);
    broker_free(broker);
    for (; n_parties > 0; n_parties--) {
        ck_assert_ptr_null(parties[n_parties - 1].function);
        reply_clear(&parties[n_parties - 1].reply);
    }
}

static Party *new_party(void)
{
    parties[n_parties] = (Party){0};
    return &parties[n_parties++];
}

static GBytes *bytes_of(const char *text)
{
    return g_bytes_new(text, strlen(text));
}

static Party *call(const char *function, const char *text, Nanos now)
{
    g_autoptr(GBytes) name = bytes_of(function);
    g_autoptr(GBytes) arguments = bytes_of(text);
    Party *caller = new_party();
    broker_call(broker, caller, name, arguments, now);
    return caller;
}

static Party *fetch(const char *function, Nanos now)
{
    g_autoptr(GBytes) name = bytes_of(function);
    Party *fetcher = new_party();
    broker_fetch(broker, fetcher, name, now);
    return fetcher;
}

static void answer(uint64_t id, const char *text)
{
    g_autoptr(GBytes) result = bytes_of(text);
    broker_answer(broker, id, VERDICT_RESULT, result);
}

/* That it is the next to be done, with a text that holds `phrase`, or with none if that is NULL. */
static void assert_done(const Party *party, const char *phrase)
{
    ck_assert_ptr_eq(broker_next_done(broker), party);
    ck_assert(party->is_done);
    ck_assert((party->reply.text == NULL) == (phrase == NULL));
    if (phrase != NULL) {
        g_autofree char *text = reply_printable(party->reply.text, SIZE_MAX);
        ck_assert_contains(text, phrase);
    }
}

static void assert_ended(const Party *caller, Verdict verdict, const char *phrase)
{
    assert_done(caller, phrase);
    ck_assert_int_eq(caller->reply.verdict, verdict);
}

static void assert_all_wait(void)
{
    ck_assert_ptr_null(broker_next_done(broker));
}

START_TEST(requests_are_fetched_in_order_and_answered_in_any)
{
    const Party *first = call("f", "one", 0), *other = call("g", "other", 0), *second = call("f", "two", 0);
    assert_all_wait();
    const Party *one = fetch("f", 0), *two = fetch("f", 0);
    assert_done(one, "one");
    assert_done(two, "two");
    ck_assert_uint_eq(one->reply.id, FIRST_ID);
    answer(two->reply.id, "2");
    answer(one->reply.id, "1");
    answer(one->reply.id, "again");
    answer(other->reply.id, "before its fetch");
    assert_ended(second, VERDICT_RESULT, "2");
    assert_ended(first, VERDICT_RESULT, "1");
    assert_all_wait();
}
END_TEST

START_TEST(held_fetchers_take_turns_and_one_that_left_gets_nothing)
{
    Party *gone = fetch("f", 0), *first = fetch("f", 0), *second = fetch("f", 0);
    broker_leave(broker, gone);
    call("g", "other", 1);
    assert_all_wait();
    call("f", "one", 1);
    assert_done(first, "one");
    call("f", "two", 2);
    assert_done(second, "two");
}
END_TEST

START_TEST(a_hold_is_brief_while_a_request_may_yet_fail)
{
    call("f", "one", 0);
    assert_done(fetch("f", 0), "one");
    Party *brief = fetch("f", 0);
    ck_assert_int_eq(broker_review(broker, brief, 0), BROKER_BRIEF_HOLD);
    ck_assert_int_eq(broker_review(broker, brief, BROKER_BRIEF_HOLD), NEVER);
    assert_done(brief, NULL);

    Party *longer = fetch("f", SECOND);
    answer(FIRST_ID, "1");
    ck_assert_ptr_nonnull(broker_next_done(broker));
    ck_assert_int_eq(broker_review(broker, longer, SECOND + BROKER_BRIEF_HOLD), SECOND + HOLD);
    broker_review(broker, longer, SECOND + HOLD);
    assert_done(longer, NULL);
    ck_assert_uint_eq(longer->reply.id, 0);
}
END_TEST

START_TEST(without_a_hold_a_fetch_ends_at_once)
{
    broker_free(broker);
    open_broker(0);
    assert_done(fetch("f", 0), NULL);
    call("f", "one", 0);
    assert_done(fetch("f", 0), "one");
}
END_TEST

START_TEST(a_request_times_out_whether_or_not_it_was_fetched)
{
    Party *fetched = call("f", "one", 0), *queued = call("f", "two", SECOND);
    assert_done(fetch("f", 2 * SECOND), "one");
    ck_assert_int_eq(broker_review(broker, fetched, TIMEOUT - 1), TIMEOUT);
    broker_review(broker, fetched, TIMEOUT);
    broker_review(broker, queued, TIMEOUT);
    assert_ended(fetched, VERDICT_SERVER_TIMEOUT, "Timed Out");
    assert_all_wait();
    broker_review(broker, queued, TIMEOUT + SECOND);
    assert_ended(queued, VERDICT_SERVER_TIMEOUT, "Timed Out");
    answer(FIRST_ID, "late");
    fetch("f", 2 * TIMEOUT);
    assert_all_wait();
}
END_TEST

START_TEST(each_limit_names_its_setting_and_room_comes_back)
{
    assert_ended(call("f", "123456", 0), VERDICT_TOO_LARGE, "drpc.max_buffer_size");
    Party *leaver = call("f", "12345", 0);
    call("f", "two", 0);
    assert_ended(call("f", "", 0), VERDICT_QUEUE_FULL, "drpc.queue.size");
    call("g", "", 0);
    call("h", "", 0);
    assert_ended(call("i", "", 0), VERDICT_QUEUE_FULL, "bora.drpc.max.requests");
    broker_leave(broker, leaver);
    call("f", "", 0);
    assert_all_wait();
    assert_done(fetch("f", 0), "two");
}
END_TEST

START_TEST(closing_ends_every_wait_now_and_later)
{
    const Party *caller = call("f", "one", 0);
    assert_done(fetch("f", 0), "one");
    const Party *first = fetch("f", 0), *second = fetch("f", 0);
    broker_close(broker);
    assert_ended(caller, VERDICT_SERVER_SHUTDOWN, "Server Shutting Down");
    assert_done(first, NULL);
    assert_done(second, NULL);
    assert_ended(call("f", "", 0), VERDICT_SERVER_SHUTDOWN, "Server Shutting Down");
    assert_done(fetch("f", 0), NULL);
}
END_TEST

/* Only LeakSanitizer can fail it. No other method has a digit in its name, or takes an exception. */
START_TEST(a_typed_failure_leaks_nothing)
{
    static const uint8_t call[] = "\x80\1\0\1\0\0\0\15failRequestV2\0\0\0\0"
                                  "\13\0\1\0\0\0\1"
                                  "7\14\0\2\13\0\1\0\0\0\3why\0\0";
    Switchboard *board = switchboard_new(&(BrokerOptions){.first_id = FIRST_ID});
    g_autoptr(GByteArray) reply = g_byte_array_new();
    ck_assert(services_answer_topology(board, &(Request){.bytes = call, .size = sizeof call - 1}, reply));
    ck_assert_mem_eq(reply->data, "\x80\1\0\2", 4);
    switchboard_free(board);
}
END_TEST

static const struct {
    const char *conf;
    const char *host;
    bool is_listed;
} listings[] = {
    {"{'drpc.servers': ['localhost']}", "::1", true},
    {"{'drpc.servers': ['far', '127.0.0.1']}", "localhost", true},
    {"{'drpc.servers': ['192.0.2.1']}", "192.0.2.1", true},
    {"{'drpc.servers': ['localhost']}", "192.0.2.1", false},
    {"{'drpc.servers': ['::1']}", "127.0.0.1", false},
    {"{'drpc.servers': ['far']}", "localhost", false},
};

START_TEST(a_server_is_found_only_where_it_listens)
{
    g_autoptr(json_object) conf = json_tokener_parse(listings[_i].conf);
    ck_assert_int_eq(drpc_is_listed(conf, listings[_i].host), listings[_i].is_listed);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, requests_are_fetched_in_order_and_answered_in_any);
    tcase_add_test(tests, held_fetchers_take_turns_and_one_that_left_gets_nothing);
    tcase_add_test(tests, a_hold_is_brief_while_a_request_may_yet_fail);
    tcase_add_test(tests, without_a_hold_a_fetch_ends_at_once);
    tcase_add_test(tests, a_request_times_out_whether_or_not_it_was_fetched);
    tcase_add_test(tests, each_limit_names_its_setting_and_room_comes_back);
    tcase_add_test(tests, closing_ends_every_wait_now_and_later);
    tcase_add_test(tests, a_typed_failure_leaks_nothing);
    tcase_add_loop_test(tests, a_server_is_found_only_where_it_listens, 0, G_N_ELEMENTS(listings));
}
