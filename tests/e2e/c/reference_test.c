/* Holds the examples in docs/c-sdk.md to what it says of them. */
#include <bora_test.h>

#include <stdio.h>
#include <unistd.h>

static int summary_describes_a_list(void)
{
    bora_test *test = bora_test_new(BORA_MODULE, "summary", "{inputs: [numbers], outputs: [summary]}");
    bora_test_send(test, "[[2, 3]]");
    BORA_EXPECT(test, "emit default [{\"count\":2,\"sum\":5}] anchors 1\nack 1\n");
    return bora_test_end(&test);
}

static int checker_sets_bad_prices_aside(void)
{
    bora_test *test = bora_test_new(BORA_MODULE, "checker",
                                    "{inputs: [price], outputs: {default: [price], rejects: [price]}}");
    bora_test_send(test, "[1.5]");
    bora_test_send(test, "[-1]");
    bora_test_send(test, "[free]");
    BORA_EXPECT(test, "emit default [1.5] anchors 1\nack 1\n"
                      "emit rejects [-1] anchors 2\nack 2\n"
                      "emit rejects [\"free\"] anchors 3\nack 3\n");
    return bora_test_end(&test);
}

static int pairs_anchors_to_both(void)
{
    bora_test *test = bora_test_new(BORA_MODULE, "pairs", "{inputs: [n], outputs: [sum]}");
    bora_test_send(test, "[2]");
    BORA_EXPECT(test, "");
    bora_test_send(test, "[3]");
    BORA_EXPECT(test, "emit default [5] anchors 1 2\nack 1\nack 2\n");
    return bora_test_end(&test);
}

static int chunks_waits_reads_and_finishes(void)
{
    int ends[2];
    if (pipe(ends) != 0 || dup2(ends[0], 20) < 0)
        return 1;
    bora_test *test = bora_test_new(BORA_MODULE, "chunks", "{outputs: [chunk], arguments: [20]}");
    bora_test_next(test);
    BORA_EXPECT(test, "wait fd 20 ms -1\n");
    if (write(ends[1], "ab", 2) != 2 || close(ends[1]) != 0)
        return 1;
    bora_test_next(test);
    bora_test_next(test);
    BORA_EXPECT(test, "emit default [[97,98]]\nfinish\n");
    return bora_test_end(&test);
}

static int sensors_reports_silence_and_forgets(void)
{
    bora_test *test =
        bora_test_new(BORA_MODULE, "sensors",
                      "{inputs: [sensor, value], outputs: {default: [sensor, value], silent: [sensor]}}");
    bora_test_send(test, "[attic, 21.5]");
    bora_test_advance(test, 59999);
    BORA_EXPECT(test, "ack 1\n");
    bora_test_advance(test, 1);
    bora_test_tick(test);
    BORA_EXPECT(test, "emit silent [\"attic\"]\nmetric silences 1\nemit default [\"attic\",21.5]\n");
    bora_test_advance(test, 3600000 - 60000);
    bora_test_tick(test);
    BORA_EXPECT(test, "");
    return bora_test_end(&test);
}

static int tally_goes_on_from_a_snapshot(void)
{
    bora_test *before = bora_test_new(BORA_MODULE, "tally", "{inputs: [any], outputs: [count]}");
    bora_test *after = bora_test_new(BORA_MODULE, "tally", "{inputs: [any], outputs: [count]}");
    bora_test_send(before, "[a]");
    bora_test_restore(after, bora_test_snapshot(before, false));
    bora_test_send(after, "[b]");
    BORA_EXPECT(after, "emit default [2] anchors 1\nack 1\n");
    return bora_test_end(&before) + bora_test_end(&after);
}

int main(void)
{
    int failures = summary_describes_a_list() + checker_sets_bad_prices_aside() + pairs_anchors_to_both() +
                   chunks_waits_reads_and_finishes() + sensors_reports_silence_and_forgets() +
                   tally_goes_on_from_a_snapshot();
    printf("%d failures\n", failures);
    return failures > 0;
}
