#include "suite.h"
#include "web/guard.h"

typedef struct {
    bool is_private;
    bool is_let_in;
    WebRequest request;
} Case;

enum {
    PUBLIC,
    PRIVATE
};
enum {
    REFUSED,
    LET_IN
};

#define GET(...) {.method = "GET", __VA_ARGS__}
#define POST(...) {.method = "POST", __VA_ARGS__}

static const Case cases[] = {
    /* Programs. */
    {PRIVATE, LET_IN, POST(.host = NULL)},
    {PRIVATE, LET_IN, POST(.host = "localhost:8080")},
    {PRIVATE, LET_IN, POST(.host = "[::1]:8080")},
    {PRIVATE, LET_IN, GET(.host = "NODE1")},
    {PUBLIC, LET_IN, POST(.host = "unlisted.example:8080")},
    /* The dashboard's own page, direct and through a proxy. */
    {PRIVATE, LET_IN,
     POST(.host = "127.0.0.1:8080", .origin = "http://127.0.0.1:8080", .fetch_site = "same-origin")},
    {PUBLIC, LET_IN, POST(.host = "node1:8080", .origin = "http://node1:8080")},
    {PRIVATE, LET_IN, POST(.host = "localhost:8080", .origin = "https://node1", .fetch_site = "same-origin")},
    /* Another site may link here, and do nothing else. */
    {PRIVATE, LET_IN, GET(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "navigate")},
    {PRIVATE, REFUSED, GET(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "no-cors")},
    {PRIVATE, REFUSED, POST(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "navigate")},
    {PRIVATE, REFUSED,
     POST(.host = "localhost:8080", .origin = "http://localhost:3000", .fetch_site = "same-site")},
    {PUBLIC, REFUSED, POST(.host = "node1:8080", .origin = "http://node1:3000")},
    {PUBLIC, REFUSED, POST(.host = "node1:8080", .origin = "http://node1:8080.example")},
    {PUBLIC, REFUSED, POST(.host = "node1:8080", .origin = "null")},
    {PUBLIC, REFUSED, POST(.origin = "http://node1:8080")},
    /* A name that its owner has pointed at this machine. */
    {PRIVATE, REFUSED, GET(.host = "rebound.example:8080")},
    {PRIVATE, REFUSED, GET(.host = "localhost.example:8080")},
    {PRIVATE, REFUSED, GET(.host = "127.0.0.1.example")},
    {PUBLIC, REFUSED, POST(.host = "rebound.example:8080", .origin = "http://rebound.example:8080")},
};

START_TEST(only_programs_and_its_own_pages_are_let_in)
{
    const Guard guard = {cases[_i].is_private, (char *[]){"node1", NULL}};
    g_autofree char *objection = guard_objection(&guard, &cases[_i].request);
    ck_assert_msg((objection == NULL) == cases[_i].is_let_in, "%s", objection != NULL ? objection : "let in");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_programs_and_its_own_pages_are_let_in, 0, G_N_ELEMENTS(cases));
}
