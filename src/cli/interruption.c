#include "cli/interruption.h"

#include "base/clock.h"
#include "base/error.h"

#define PAUSE (50 * MILLISECOND)

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

/* One that was inherited as ignored stays so. */
static void handle_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART},
                      NULL);
    }
}

void interruption_defer(void)
{
    if (interrupted == 0)
        handle_signals(on_signal);
}

void interruption_end(void)
{
    handle_signals(SIG_DFL);
    if (interrupted != 0)
        raise(interrupted);
}

const volatile sig_atomic_t *interruption_flag(void)
{
    return &interrupted;
}

bool interruption_check(GError **error)
{
    return interrupted == 0 || error_set(error, ERROR_SYSTEM, "interrupted");
}

bool interruption_pause(GError **error)
{
    g_usleep(PAUSE / MICROSECOND);
    return interruption_check(error);
}
