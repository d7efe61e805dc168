/* The Nimbus service from request bytes to reply bytes, on a real master and store. Requests are spelt out
 * here, apart from the IDL. */
#pragma once

#include "nimbus/service.h"
#include "store/blobs.h"
#include "store/demand.h"
#include "store/sqlite.h"
#include "unit/scratch.h"

#include <thrift/c_glib/protocol/thrift_protocol.h>

static Settings *settings;
static Store *store;
static Roster *roster;
static Service service;
static char *jar;

static inline void ignore_change(G_GNUC_UNUSED void *listener)
{
}

static inline void open_master(void)
{
    store = sqlite_store_open("bora.db", NULL);
    roster = roster_new();
    service = (Service){.master = master_open(settings, store, ignore_change, NULL, NULL),
                        .fleet = fleet_new("node", &(Desk){.roster = roster}),
                        .conf = settings->conf};
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_record_free);
    g_ptr_array_add(nodes, demand_node(settings->conf, "node", "host"));
    master_set_nodes(service.master, nodes);
    Inbox *inbox = master_inbox(service.master);
    jar = inbox_begin(inbox, NULL, clock_now(), NULL);
    ck_assert(inbox_finish(inbox, jar, NULL));
}

static inline void close_master(void)
{
    master_free(service.master);
    fleet_free(service.fleet);
    roster_free(roster);
    store_close(store);
    g_free(jar);
}

static inline void restart_master(void)
{
    close_master();
    open_master();
}

static inline void set_up(void)
{
    scratch_enter();
    scratch_write("test.yaml",
                  "supervisor.slots.ports: [6700]\nstorm.local.hostname: far-away\nstorm.local.dir: .");
    g_unsetenv("STORM_HOME");
    settings = settings_load("test.yaml", NULL, NULL);
    open_master();
}

static inline void tear_down(void)
{
    close_master();
    settings_free(settings);
    scratch_leave();
}

static inline char *oldest_id(void)
{
    g_autoptr(GPtrArray) topologies = master_topologies(service.master);
    return g_strdup(((const TopologyRecord *)topologies->pdata[0])->id);
}

/* Thrift's binary protocol from words: 'text is a string, #n an i32, @t:n the header of field n of type t,
 * and a bare number one byte. A struct ends with 0. JAR stands for the uploaded jar, and ID for the oldest
 * topology's. */
static inline GByteArray *encode(const char *script)
{
    GByteArray *bytes = g_byte_array_new();
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    for (GStrv next = words; *next != NULL; next++) {
        const char *word = *next;
        g_autofree char *id = g_str_equal(word, "ID") ? oldest_id() : NULL;
        const char *text = g_str_equal(word, "JAR") ? jar : word[0] == '\'' ? word + 1 : id;
        if (text != NULL || word[0] == '#') {
            uint32_t number =
                GUINT32_TO_BE(text != NULL ? strlen(text) : (uint32_t)strtoll(word + 1, NULL, 0));
            g_byte_array_append(bytes, (const uint8_t *)&number, sizeof number);
            g_byte_array_append(bytes, (const uint8_t *)text, text != NULL ? strlen(text) : 0);
        } else if (word[0] == '@') {
            g_byte_array_append(bytes, (const uint8_t[]){atoi(word + 1), 0, atoi(strchr(word, ':') + 1)}, 3);
        } else if (word[0] != '\0') {
            g_byte_array_append(bytes, (const uint8_t[]){atoi(word)}, 1);
        }
    }
    return bytes;
}

#define CALL(method) "#0x80010001 '" method " #7 "
#define BY_NAME_CALL(method, name) CALL(method) "@11:1 '" name " 0"

#define JAVA_OBJECT "@11:1 'Class @15:2 12 #2 @8:1 #5 0 @11:5 'bytes 0 0 "
#define SPOUT                                                                                              \
    "'s @12:1 @12:2 @11:1 'python3 @11:2 's.py 0 0 @12:2 @13:1 12 12 #0 @13:2 11 12 #1 'default @15:1 11 " \
    "#1 'word @2:2 0 0 0 0 "
#define BOLT(code, grouping)                                                       \
    "'b @12:1 " code " 0 @12:2 @13:1 12 12 #1 @11:1 's @11:2 'default 0 " grouping \
    " 0 @13:2 11 12 #0 @8:3 #2 "                                                   \
    "@11:4 '{\"topology.kryo.register\":[\"A\"]} 0 0 "
#define EXTRAS "@15:4 11 #1 'the-hook @11:7 '2.8.3 @13:9 11 14 #1 'b 11 #1 'the-shared-memory "
#define TOPOLOGY(bolt) "@13:1 11 12 #1 " SPOUT "@13:2 11 12 #1 " bolt "@13:3 11 12 #0 " EXTRAS "0 "
#define SOUND TOPOLOGY(BOLT("@12:3 " JAVA_OBJECT, "@15:1 11 #1 'word"))
#define SUBMIT(name, conf, topology) \
    CALL("submitTopology") "@11:1 '" name " @11:2 JAR @11:3 '" conf " @12:4 " topology "0"

typedef enum {
    RETURNED,
    THREW_FIRST,  /* AlreadyAlive from a submission, and otherwise NotAlive */
    THREW_SECOND, /* InvalidTopology, or about a blob's key */
    THREW_THIRD,
    FAILED, /* an application exception */
    HUNG_UP,
} Outcome;

static inline Outcome exchange(const GByteArray *request, const char *dialled, GByteArray *reply)
{
    if (!service_answer(&service,
                        &(Request){.bytes = request->data, .size = request->len, .dialled = dialled}, reply))
        return HUNG_UP;
    if (reply->data[3] == T_EXCEPTION)
        return FAILED;
    const uint8_t *result = reply->data + 12 + reply->data[7];
    return result[0] == T_STOP ? RETURNED : (Outcome)result[2];
}

static inline bool holds(const void *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static inline void expect_at(const char *dialled, const char *script, Outcome outcome, const char *text)
{
    g_autoptr(GByteArray) request = encode(script);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    ck_assert_int_eq(exchange(request, dialled, reply), outcome);
    ck_assert_msg(outcome == HUNG_UP || holds(reply->data, reply->len, text), "the reply lacks '%s'", text);
}

static inline void expect(const char *script, Outcome outcome, const char *text)
{
    expect_at("127.0.0.1", script, outcome, text);
}
