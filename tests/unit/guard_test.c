#include "suite.h"
#include "web/guard.h"

typedef struct {
    bool is_private;
    WebRequest request;
    bool is_let_in;
} Case;

#define GET(...) {.method = "GET", __VA_ARGS__}
#define POST(...) {.method = "POST", __VA_ARGS__}

static const Case cases[] = {
    /* Programs. */
    {true, POST(.host = NULL), true},
    {true, POST(.host = "localhost:8080"), true},
    {true, POST(.host = "[::1]:8080"), true},
    {true, GET(.host = "NODE1"), true},
    {false, POST(.host = "unlisted.example:8080"), true},
    /* The dashboard's own page, direct and through a proxy. */
    {true, POST(.host = "127.0.0.1:8080", .origin = "http://127.0.0.1:8080", .fetch_site = "same-origin"),
     true},
    {false, POST(.host = "node1:8080", .origin = "http://node1:8080"), true},
    {true, POST(.host = "localhost:8080", .origin = "https://node1", .fetch_site = "same-origin"), true},
    /* Another site may link here, and do nothing else. */
    {true, GET(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "navigate"), true},
    {true, GET(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "no-cors"), false},
    {true, POST(.host = "localhost:8080", .fetch_site = "cross-site", .fetch_mode = "navigate"), false},
    {true, POST(.host = "localhost:8080", .origin = "http://localhost:3000", .fetch_site = "same-site"),
     false},
    {false, POST(.host = "node1:8080", .origin = "http://node1:3000"), false},
    {false, POST(.host = "node1:8080", .origin = "http://node1:8080.example"), false},
    {false, POST(.host = "node1:8080", .origin = "null"), false},
    {false, POST(.origin = "http://node1:8080"), false},
    /* A name that its owner has pointed at this machine. */
    {true, GET(.host = "rebound.example:8080"), false},
    {true, GET(.host = "localhost.example:8080"), false},
    {true, GET(.host = "127.0.0.1.example"), false},
    {false, POST(.host = "rebound.example:8080", .origin = "http://rebound.example:8080"), false},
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
