/* The real hosts on real threads, while their shards move, their lanes come and go, and their executors are
 * regrouped: lines go through multilang children that count them by key, to C tasks that write them down. */
#include "base/conf.h"
#include "engine/drain.h"
#include "host/native/native_host.h"
#include "host/shell/shell_host.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "unit/upsets.h"

#include <fcntl.h>
#include <signal.h>

#define N_KEYS 37
#define N_LINES 20000
#define FEWEST_UPSETS 300

static const char counter[] =
    "import collections, json, os, sys\n"
    "def read():\n"
    "    return json.loads(''.join(iter(lambda: sys.stdin.readline() or exit(), 'end\\n')))\n"
    "def send(**message):\n"
    "    print(json.dumps(message), 'end', sep='\\n', flush=True)\n"
    "read()\n"
    "send(pid=os.getpid())\n"
    "counts = collections.Counter()\n"
    "while message := read():\n"
    "    if message['stream'] == '__heartbeat':\n"
    "        send(command='sync')\n"
    "        continue\n"
    "    [key] = message['tuple']\n"
    "    counts[key] += 1\n"
    "    send(command='emit', tuple=[int(key), counts[key]], anchors=[message['id']], need_task_ids=False)\n"
    "    send(command='ack', id=message['id'])\n";

/* A host lasts as long as its process, so these are not freed. */
static Rig rig;
static NativeHost *native;
static Host *shell;
static ShellCommand commands[8];

static void serve(G_GNUC_UNUSED void *context, Lane *lane)
{
    Host *host = commands[lane_component(lane)->index].argv != NULL ? shell : native_host_base(native);
    ck_assert(host->serve(host, lane, NULL));
}

static void start(void)
{
    static char *reading[] = {"bora:lines", "in.txt", NULL};
    static char *counting[] = {"python3", "-c", (char *)counter, NULL};
    static char *writing[] = {"bora:jsonl", "out.jsonl", NULL};
    rig_init(&rig, "{\"topology.max.spout.pending\":200,\"topology.enable.message.timeouts\":false,"
                   "\"topology.subprocess.timeout.secs\":100}");
    Component *reader = topology_add_component(
        rig.topology, &(ComponentSpec){.id = "read", .is_spout = true, .parallelism_hint = 1});
    topology_add_stream(reader, "default", LIST("key"), false);
    Component *counts = rig_add(&rig, "count", false, 1, "{\"topology.tasks\":4}");
    Component *writer = rig_add(&rig, "write", false, 1, "{\"topology.tasks\":6}");
    rig_subscribe(counts, "read", GROUPING_FIELDS);
    rig_subscribe(writer, "count", GROUPING_FIELDS);
    rig_start(&rig, 1);
    rig.context.resources_dir = rig.context.worker_dir = ".";
    rig.context.terminal = (Terminal){-1, -1, open(".", O_PATH | O_CLOEXEC)};

    signal(SIGPIPE, SIG_IGN);
    commands[counts->index].argv = counting;
    shell = shell_host_new(&rig.context, commands, (CustomGrouper){0});
    native = native_host_new(&rig.context, rig.engine, (CustomGrouper){0}, NULL);
    ck_assert(native_host_load(native, reader, reading, NULL) &&
              native_host_load(native, writer, writing, NULL));
    for (unsigned i = 0; i < rig.engine->lanes->len; i++)
        serve(NULL, rig.engine->lanes->pdata[i]);
}

START_TEST(each_key_is_counted_exactly_and_in_order)
{
    g_autoptr(GString) input = g_string_new(NULL);
    for (int i = 0; i < N_LINES; i++)
        g_string_append_printf(input, "%d\n", i % N_KEYS);
    scratch_write("in.txt", input->str);
    start();
    Random random = {(uint64_t)_i};
    UpsetTally tally = {0};
    for (int count = 0; count < FEWEST_UPSETS || !drain_is_complete(rig.engine); count++) {
        upset(&(Upsetter){rig.engine, &random, serve, NULL, &tally});
        g_usleep(500);
    }
    engine_stop(rig.engine);
    native_host_base(native)->finish(native_host_base(native), clock_now() + 60 * SECOND);
    shell->finish(shell, clock_now() + 60 * SECOND);
    ck_assert(tally.lanes_added > 0 && tally.moves_in_a_turn > 0 && tally.regroupings > 0);
    ck_assert_str_eq(rig.reports->str, "");

    g_autofree char *output = NULL;
    ck_assert(g_file_get_contents("out.jsonl", &output, NULL, NULL));
    int counts[N_KEYS] = {0};
    for (char *rest = output, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;) {
        g_autoptr(json_object) row = conf_parse(line, NULL);
        int key = conf_int(row, "key", -1);
        if (key < 0 || key >= N_KEYS || conf_int(row, "value", 0) != ++counts[key])
            ck_abort_msg("%s is out of order", line);
    }
    for (int key = 0; key < N_KEYS; key++)
        ck_assert_int_eq(counts[key], N_LINES / N_KEYS + (key < N_LINES % N_KEYS));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, each_key_is_counted_exactly_and_in_order, 0, 2);
}
