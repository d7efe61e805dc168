#include "base/yaml_conf.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#define CLEAN "a: é\nb:\n  - x: 1\n    y: 2\nc: true\n"

static json_object *parse(const char *text, size_t length)
{
    g_autoptr(GError) error = NULL;
    json_object *root = yaml_conf_parse("f", text, length, &error);
    ck_assert_msg(root != NULL, "%s", error->message);
    return root;
}

static void assert_reads_as_clean(const char *text, size_t length)
{
    g_autoptr(json_object) root = parse(text, length);
    ck_assert_str_eq(conf_text(root), "{\"a\":\"é\",\"b\":[{\"x\":1,\"y\":2}],\"c\":true}");
}

static const char *const as_saved[] = {
    "\ufeff" CLEAN,
    "a: é\r\nb:\r\n  - x: 1\r\n    y: 2\r\nc: true\r\n\x1a",
    "a: é\rb:\r  - x: 1\r    y: 2\rc: true",
    "\ufeffa: é\n\ufeffb: [{x: 1, y: 2}]\nc: true",
    "# caf\xe9\n" CLEAN,
    "a:\té\t\n\t\nb:\n\t# why\n  - x: 1\n    y: 2\nc: true\t# so\n\t",
    "a: é\nb:\n\t- x: 1\n\t\ty: 2\nc: true",
    "a: é\nb:\n-\tx: 1\n\ty: 2\nc: true",
    "a:\u00a0é\nb:\n\u00a0 -\u00a0x: \u00a01\n\u00a0\u00a0\u00a0\u00a0y: 2\nc: true",
    "%YAML 1.1\n---\n" CLEAN "...\n",
    "---\n# a licence\n---\n" CLEAN "---\n",
    CLEAN "c: yes\n",
    "<<: {a: é, b: other}\nb: [{<<: [{x: 1}, {x: 3, y: 2}]}]\nc: true",
};

START_TEST(a_file_as_people_save_it_reads_like_the_clean_one)
{
    assert_reads_as_clean(as_saved[_i], strlen(as_saved[_i]));
}
END_TEST

START_TEST(utf16_reads_with_or_without_its_mark)
{
    size_t length;
    g_autofree char *wide = g_convert(_i < 2 ? CLEAN : "\ufeff" CLEAN, -1, _i % 2 ? "UTF-16LE" : "UTF-16BE",
                                      "UTF-8", NULL, &length, NULL);
    assert_reads_as_clean(wide, length);
}
END_TEST

static const char *const empty[] = {"", "\ufeff", "\r\n\t\r\n", "# nothing", "---", "---\n# nothing\n...\n"};

START_TEST(a_file_may_say_nothing)
{
    g_autoptr(json_object) root = parse(empty[_i], strlen(empty[_i]));
    ck_assert_str_eq(conf_text(root), "{}");
}
END_TEST

START_TEST(tabs_inside_values_stay)
{
    const char *text = "a: |\n  x\n  \ty\nb: \"\t\"";
    g_autoptr(json_object) root = parse(text, strlen(text));
    ck_assert_str_eq(conf_text(root), "{\"a\":\"x\\n\\ty\\n\",\"b\":\"\\t\"}");
}
END_TEST

static const struct {
    const char *yaml, *complaint;
} ambiguous[] = {
    {"a: 1\r\nb: 2\r\na: 3", "f:3: a already has another value at f:1"},
    {"m:\n  a:\n  a: 1", "f:3: a already has another value at f:2"},
    {"é:\n    - x\n\t- y", "f:3: the indentation mixes tabs and spaces"},
    {"a: 1\nb: caf\xe9", "f:2: the line is not UTF-8"},
    {"a: 1\nb: \x01", "f:2: this is not YAML: control characters"},
    {"a: 'open\nb: 2\n", "from line 1"},
    {"a: 1\n---\nb: 2", "f:2: a second document"},
    {"\n- a\n- b\n", "f:2: expected lines of the form"},
};

START_TEST(what_is_ambiguous_is_refused_with_its_line)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(yaml_conf_parse("f", ambiguous[_i].yaml, strlen(ambiguous[_i].yaml), &error));
    ck_assert_contains(error->message, ambiguous[_i].complaint);
}
END_TEST

START_TEST(every_member_knows_its_place)
{
    const char *text = "base: &b\n  list:\n    - 0.05\n    - ~\ncopy:\n  own:\n  <<: *b\n";
    g_autoptr(json_object) root = parse(text, strlen(text));
    json_object *copy = json_object_object_get(root, "copy");
    ck_assert_str_eq(yaml_conf_place(root, "copy"), "f:5");
    ck_assert_str_eq(yaml_conf_place(copy, "own"), "f:6");
    ck_assert_str_eq(yaml_conf_place(copy, "absent"), "f:6");
    ck_assert_str_eq(yaml_conf_place(copy, "list"), "f:2");
    ck_assert_str_eq(yaml_conf_item_place(json_object_object_get(copy, "list"), 1), "f:4");

    g_autoptr(json_object) plain = conf_copy(copy);
    ck_assert_str_eq(conf_text(plain), "{\"own\":null,\"list\":[0.05,null]}");
    ck_assert_str_eq(yaml_conf_place(plain, "own"), "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_as_people_save_it_reads_like_the_clean_one, 0, G_N_ELEMENTS(as_saved));
    tcase_add_loop_test(tests, utf16_reads_with_or_without_its_mark, 0, 4);
    tcase_add_loop_test(tests, a_file_may_say_nothing, 0, G_N_ELEMENTS(empty));
    tcase_add_test(tests, tabs_inside_values_stay);
    tcase_add_loop_test(tests, what_is_ambiguous_is_refused_with_its_line, 0, G_N_ELEMENTS(ambiguous));
    tcase_add_test(tests, every_member_knows_its_place);
}
