/* Drives each component alone, and compares what it does with a transcript. */
#include <bora_test.h>

#include <stdio.h>

static int a_failed_word_is_replayed(void)
{
    bora_test *test = bora_test_new(BORA_MODULE, "words", "{outputs: [word]}");
    bora_test_next(test);
    bora_test_fail(test, 0);
    BORA_EXPECT(test, "emit default [\"the\"] id 0\n"
                      "emit default [\"the\"] id 0\n");
    return bora_test_end(&test);
}

static int each_word_has_its_own_count(void)
{
    bora_test *test = bora_test_new(BORA_MODULE, "count", "{inputs: [word], outputs: [word, count]}");
    bora_test_send(test, "[cow]");
    bora_test_send(test, "[moon]");
    bora_test_take(test);
    bora_test_send(test, "[cow]");
    BORA_EXPECT(test, "emit default [\"cow\",2] anchors 3\n"
                      "ack 3\n");
    return bora_test_end(&test);
}

int main(void)
{
    int failures = a_failed_word_is_replayed() + each_word_has_its_own_count();
    printf("%d failures\n", failures);
    return failures > 0;
}
