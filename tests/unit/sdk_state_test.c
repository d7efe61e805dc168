/* Keyed state, against a model, through timers, expiry, snapshots and restores. */
#include "bora_test.h"
#include "unit/suite.h"

#include <glib.h>
#include <zlib.h>

#define PLACE "{inputs: [key, verb, amount], outputs: [key, detail]}"
#define N_KEYS 300
#define STEPS 3000

#define EXPECT(test, transcript) ck_assert_str_eq(bora_test_take(test), transcript)

/* The component. A value is a run of one byte, which each `grow` changes. */

typedef enum {
    GROW,
    DELETE,
    EXPIRE,
    TIMER,
    READ,
    N_VERBS,
} Verb;

static void emit_key_and_value(bora_task *task)
{
    size_t size = 0;
    const uint8_t *value = bora_state_peek(task, &size);
    int64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += value[i];
    bora_put(task, bora_key(task, 0));
    bora_put_int(task, value != NULL ? sum * 1000 + (int64_t)size : -1);
    bora_unanchor(task);
    bora_emit(task);
}

static void obey(bora_task *task, bora_tuple *input)
{
    int64_t verb = bora_get_int(input, "verb");
    int64_t amount = bora_get_int(input, "amount");
    if (verb == GROW) {
        uint8_t *value = bora_state(task, (size_t)amount);
        ck_assert_uint_eq((uintptr_t)value % _Alignof(max_align_t), 0);
        for (int64_t i = 0; i < amount; i++)
            value[i]++;
    } else if (verb == DELETE) {
        bora_state_delete(task);
    } else if (verb == EXPIRE && bora_state_peek(task, NULL) != NULL) {
        bora_state_expire(task, amount);
    } else if (verb == TIMER) {
        bora_timer(task, amount);
    } else if (verb == READ) {
        emit_key_and_value(task);
    }
}

static void list_keys(bora_task *task)
{
    size_t count = 0;
    for (; bora_state_next(task); count++)
        emit_key_and_value(task);
    ck_assert_uint_eq(bora_state_count(task), count);
}

static void delete_all(bora_task *task)
{
    while (bora_state_next(task))
        bora_state_delete(task);
    bora_log(task, BORA_LOG_INFO, "%zu left", bora_state_count(task));
}

static void count_key(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    int64_t *count = bora_state(task, sizeof *count);
    bora_put(task, bora_key(task, 1));
    bora_put_int(task, ++*count);
    bora_emit(task);
}

static void add_up(bora_task *task, bora_tuple *input)
{
    bora_log(task, BORA_LOG_INFO, "%d", *(int *)bora_data(task) += (int)bora_get_int(input, "amount"));
}

static void save_sum(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(int));
}

static void restore_sum(bora_task *task, bora_span saved)
{
    ck_assert_uint_eq(saved.size, sizeof(int));
    *(int *)bora_data(task) = *(const int *)saved.data;
}

static const bora_component keyed = {
    .name = "keyed", .key = "key", .execute = obey, .tick = list_keys, .timer = emit_key_and_value};
static const bora_component paired = {
    .name = "paired", .key = " key ,verb", .execute = count_key, .tick = delete_all};
static const bora_component own = {
    .name = "own", .data_size = sizeof(int), .execute = add_up, .snapshot = save_sum, .restore = restore_sum};
static const bora_module module = {
    sizeof(bora_component), (const bora_component *const[]){&keyed, &paired, &own, NULL}, bora_driver_v1};

static bora_test *start(const char *component)
{
    return bora_test_new(&module, component, PLACE);
}

static void end(bora_test *test)
{
    ck_assert_int_eq(bora_test_end(&test), 0);
}

static void send(bora_test *test, int key, Verb verb, int amount)
{
    g_autofree char *values = g_strdup_printf("[%d, %d, %d]", key, verb, amount);
    bora_test_send(test, values);
}

/* The model */

#define NEVER G_MAXINT64
#define LARGEST 40

typedef struct {
    bool has_value;
    int size;
    uint8_t value[LARGEST];
    int64_t timer_ms;
    int64_t expiry_ms;
} Key;

typedef struct {
    Key keys[N_KEYS];
    int64_t now_ms;
    GPtrArray *lines; /* the emits that are due */
} Model;

static void model_emit(Model *model, int id)
{
    const Key *key = &model->keys[id];
    int sum = 0;
    for (int i = 0; i < key->size; i++)
        sum += key->value[i];
    g_ptr_array_add(model->lines, g_strdup_printf("emit default [%d,%d]", id,
                                                  key->has_value ? sum * 1000 + key->size : -1));
}

static void model_delete(Key *key)
{
    *key = (Key){.timer_ms = key->timer_ms, .expiry_ms = NEVER};
}

static void model_obey(Model *model, int id, Verb verb, int amount)
{
    Key *key = &model->keys[id];
    int64_t due_ms = amount < 0 ? NEVER : model->now_ms + MAX(amount, 1);
    if (verb == GROW) {
        for (int i = 0; i < LARGEST; i++)
            key->value[i] = i < amount ? key->value[i] + 1 : 0;
        key->size = amount;
        key->has_value = true;
    } else if (verb == DELETE) {
        model_delete(key);
    } else if (verb == EXPIRE && key->has_value) {
        key->expiry_ms = due_ms;
    } else if (verb == TIMER) {
        key->timer_ms = due_ms;
    } else if (verb == READ) {
        model_emit(model, id);
    }
}

static void model_advance(Model *model, int ms)
{
    model->now_ms += ms;
    for (int id = 0; id < N_KEYS; id++) {
        Key *key = &model->keys[id];
        if (key->expiry_ms < key->timer_ms && key->expiry_ms <= model->now_ms)
            model_delete(key);
        if (key->timer_ms <= model->now_ms) {
            model_emit(model, id);
            key->timer_ms = NEVER;
        }
        if (key->expiry_ms <= model->now_ms)
            model_delete(key);
    }
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static char *sorted_text(GPtrArray *lines)
{
    g_ptr_array_sort(lines, by_text);
    g_ptr_array_add(lines, NULL);
    char *text = g_strjoinv("\n", (GStrv)lines->pdata);
    g_ptr_array_set_size(lines, 0);
    return text;
}

static void compare(bora_test *test, Model *model)
{
    g_auto(GStrv) lines = g_strsplit(bora_test_take(test), "\n", -1);
    g_autoptr(GPtrArray) emits = g_ptr_array_new();
    for (GStrv line = lines; *line != NULL; line++) {
        if (**line != '\0' && !g_str_has_prefix(*line, "ack "))
            g_ptr_array_add(emits, *line);
    }
    g_autofree char *found = sorted_text(emits);
    g_autofree char *expected = sorted_text(model->lines);
    ck_assert_msg(g_str_equal(found, expected), "at %d ms: %.400s\nbut not: %.400s", (int)model->now_ms,
                  found, expected);
}

/* Moves the state to a new task, by way of every snapshot since the last whole one. */
static bora_test *move(bora_test *test, GByteArray *chain, int64_t now_ms)
{
    end(test);
    test = start("keyed");
    bora_test_advance(test, now_ms);
    bora_test_restore(test, (bora_span){(const char *)chain->data, chain->len});
    return test;
}

START_TEST(state_follows_its_model)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    g_autoptr(GByteArray) chain = g_byte_array_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree Model *model = g_new0(Model, 1);
    model->lines = lines;
    for (int id = 0; id < N_KEYS; id++)
        model->keys[id] = (Key){.timer_ms = NEVER, .expiry_ms = NEVER};
    int n_keys = _i % 2 == 0 ? N_KEYS : 5;

    bora_test *test = start("keyed");
    for (int step = 0; step < STEPS; step++) {
        int dice = g_rand_int_range(random, 0, 100);
        if (dice < 85) {
            int id = g_rand_int_range(random, 0, n_keys);
            Verb verb = (Verb)g_rand_int_range(random, 0, N_VERBS);
            int amount = g_rand_int_range(random, verb == GROW ? 0 : -1, LARGEST + 1);
            send(test, id, verb, amount);
            model_obey(model, id, verb, amount);
        } else if (dice < 97) {
            bora_test_advance(test, dice - 85);
            model_advance(model, dice - 85);
        } else if (dice < 98) {
            bora_test_tick(test);
            for (int id = 0; id < N_KEYS; id++) {
                if (model->keys[id].has_value)
                    model_emit(model, id);
            }
        } else {
            bool only_changes = g_rand_int_range(random, 0, 4) > 0;
            bora_span snapshot = bora_test_snapshot(test, only_changes);
            g_byte_array_set_size(chain, only_changes ? chain->len : 0);
            g_byte_array_append(chain, (const uint8_t *)snapshot.data, (unsigned)snapshot.size);
            test = dice == 99 ? move(test, chain, model->now_ms) : test;
        }
        compare(test, model);
    }
    end(test);
}
END_TEST

/* Cases */

START_TEST(equal_keys_are_one_key_and_others_are_not)
{
    bora_test *test = start("paired");
    const char *const inputs[] = {"[a, 1.5, 0]", "[a, 1.50, 0]", "[a, '1.5', 0]",
                                  "[b, 1.5, 0]", "[a, [1], 0]",  "[a, [1], 0]"};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        bora_test_send(test, inputs[i]);
    EXPECT(test, "emit default [1.5,1] anchors 1\nack 1\nemit default [1.5,2] anchors 2\nack 2\n"
                 "emit default [\"1.5\",1] anchors 3\nack 3\nemit default [1.5,1] anchors 4\nack 4\n"
                 "emit default [[1],1] anchors 5\nack 5\nemit default [[1],2] anchors 6\nack 6\n");
    bora_test_send(test, "[a, {k: 1}, 0]");
    EXPECT(test,
           "error paired: the key field 'verb' holds a map, whose order is not fixed: use a list\nfail 7\n");
    bora_test_tick(test);
    EXPECT(test, "log INFO 0 left\n");
    end(test);
}
END_TEST

START_TEST(changes_are_as_small_as_what_changed)
{
    bora_test *test = start("keyed");
    for (int id = 0; id < 5000; id++)
        send(test, id, GROW, 8);
    ck_assert_uint_gt(bora_test_snapshot(test, false).size, 5000 * 8);
    send(test, 7, READ, 0);
    bora_test_tick(test);
    ck_assert_uint_eq(bora_test_snapshot(test, true).size, 0);
    send(test, 7, GROW, 8);
    send(test, 7, GROW, 8);
    ck_assert_uint_eq(bora_test_snapshot(test, true).size, 32 + 24 + 5 + 8 + 4);
    end(test);
}
END_TEST

/* The key 7 with the value {1, 1} and a timer at 20 ms, as version 1 wrote it. */
#define STORED "QlNMQwEAggBDAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAUAAAAAAAAAP////////9/BQAAAAIAAAADBwAAAAEBkFuePw=="

START_TEST(version_1_is_read_and_any_damage_to_it_is_refused)
{
    size_t size = 0;
    g_autofree char *stored = (char *)g_base64_decode(STORED, &size);
    bora_test *test = start("keyed");
    send(test, 7, GROW, 1);
    bora_test_take(test);
    for (size_t i = 0; i < 2 * size - 1; i++) {
        bora_test_advance(test, 1000); /* past the limit on reports */
        stored[i % size] = (char)(stored[i % size] ^ (i < size));
        bora_test_restore(test, (bora_span){stored, i < size ? size : i - size + 1});
        stored[i % size] = (char)(stored[i % size] ^ (i < size));
        ck_assert(g_str_has_prefix(bora_test_take(test), "error keyed: a snapshot was refused, since it is"));
    }
    bora_test_tick(test);
    EXPECT(test, "emit default [7,1001]\n");
    bora_test_restore(test, (bora_span){stored, size});
    EXPECT(test, "emit default [7,2002]\n");
    end(test);
}
END_TEST

START_TEST(changes_need_the_snapshot_before_them)
{
    bora_test *source = start("keyed");
    bora_test *target = start("keyed");
    bora_test_restore(target, bora_test_snapshot(source, false));
    send(source, 1, GROW, 1);
    bora_test_snapshot(source, true);
    send(source, 1, GROW, 1);
    bora_test_restore(target, bora_test_snapshot(source, true));
    EXPECT(target, "error keyed: a snapshot was refused, since it holds changes to another state than this: "
                   "restore the snapshots before it first, in order\n");
    end(source);
    end(target);
}
END_TEST

START_TEST(a_components_own_state_moves_through_its_callbacks)
{
    bora_test *source = start("own");
    bora_test *target = start("own");
    bora_test *stranger = start("keyed");
    send(source, 0, 0, 40);
    bora_test_restore(target, bora_test_snapshot(source, true));
    send(target, 0, 0, 2);
    EXPECT(target, "log INFO 42\nack 1\n");
    bora_test_restore(stranger, bora_test_snapshot(source, false));
    ck_assert(g_str_has_suffix(bora_test_take(stranger), "but that has no `restore`\n"));
    bora_test_restore(target, bora_test_snapshot(stranger, false));
    ck_assert(g_str_has_suffix(bora_test_take(target), "but the component has no `key`\n"));
    end(source);
    end(target);
    end(stranger);
}
END_TEST

START_TEST(a_piece_of_any_length_ends_with_zlibs_checksum)
{
    bora_test *test = start("keyed");
    bora_test_snapshot(test, false);
    for (int size = 1; size <= 200; size++) {
        send(test, 1, GROW, size);
        bora_span piece = bora_test_snapshot(test, true);
        uint32_t crc;
        memcpy(&crc, piece.data + piece.size - sizeof crc, sizeof crc);
        ck_assert_uint_eq(crc, crc32(0, (const uint8_t *)piece.data, (unsigned)(piece.size - sizeof crc)));
    }
    end(test);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_piece_of_any_length_ends_with_zlibs_checksum);
    tcase_add_loop_test(tests, state_follows_its_model, 0, 8);
    tcase_add_test(tests, equal_keys_are_one_key_and_others_are_not);
    tcase_add_test(tests, changes_are_as_small_as_what_changed);
    tcase_add_test(tests, version_1_is_read_and_any_damage_to_it_is_refused);
    tcase_add_test(tests, changes_need_the_snapshot_before_them);
    tcase_add_test(tests, a_components_own_state_moves_through_its_callbacks);
}
