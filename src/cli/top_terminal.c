#include "cli/top_terminal.h"

#include "base/error.h"
#include "base/files.h"
#include "insight/table.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The second screen, with no cursor and no wrapping. */
#define ENTER_SCREEN "\033[?1049h"
#define SET_MODES "\033[?25l\033[?7l"
#define RETURN_SCREEN "\033[m\033[?7h\033[?25h\033[?1049l"

typedef struct {
    Look look;
    char *text;
} ScreenRow;

/* Signal handlers use these. */
static struct termios found;
static atomic_bool is_taken;
static atomic_bool must_stop;
static atomic_bool has_resumed;
static int bell = -1;

/* ---- Taking it, and giving it back ---- */

static void send_text(const char *text, size_t size)
{
    files_write_all(STDOUT_FILENO, text, size);
}

static void take(void)
{
    struct termios raw = found;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    /* Another thread may bring the news of a resumption late, when the screen has been taken already. */
    const char *text = atomic_exchange(&is_taken, true) ? SET_MODES : ENTER_SCREEN SET_MODES;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    send_text(text, strlen(text));
}

/* It is safe in a signal handler. */
void terminal_close(void)
{
    if (!atomic_load(&is_taken))
        return;
    tcsetattr(STDIN_FILENO, TCSANOW, &found);
    send_text(RETURN_SCREEN, strlen(RETURN_SCREEN));
    atomic_store(&is_taken, false);
}

void terminal_wake(void)
{
    eventfd_write(bell, 1);
}

static void on_fatal(int number)
{
    terminal_close();
    raise(number);
}

static void on_news(int number)
{
    int earlier = errno;
    if (number != SIGWINCH)
        atomic_store(number == SIGTSTP ? &must_stop : &has_resumed, true);
    terminal_wake();
    errno = earlier;
}

bool terminal_is_usable(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool terminal_open(GError **error)
{
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0 || tcgetattr(STDIN_FILENO, &found) != 0)
        return error_from_errno(error, "cannot use the terminal");
    static const int fatal[] = {SIGINT,  SIGTERM, SIGHUP, SIGQUIT, SIGABRT,
                                SIGSEGV, SIGBUS,  SIGFPE, SIGILL,  SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = on_fatal, .sa_flags = SA_RESETHAND}, NULL);
    static const int news[] = {SIGWINCH, SIGTSTP, SIGCONT};
    for (size_t i = 0; i < G_N_ELEMENTS(news); i++)
        sigaction(news[i], &(struct sigaction){.sa_handler = on_news, .sa_flags = SA_RESTART}, NULL);
    take();
    return true;
}

/* ---- The screen ---- */

static void row_clear(void *row)
{
    g_free(((ScreenRow *)row)->text);
}

GArray *rows_new(void)
{
    GArray *rows = g_array_new(false, false, sizeof(ScreenRow));
    g_array_set_clear_func(rows, row_clear);
    return rows;
}

void rows_add(GArray *rows, Look look, const char *text)
{
    g_array_append_vals(rows, &(ScreenRow){look, table_printable(text)}, 1);
}

/* A serial line may not know its size. */
Size terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (Size){size.ws_row > 0 ? size.ws_row : 24, size.ws_col > 0 ? size.ws_col : 80};
}

/* Each row is erased first: erasing after a full one would take its last character. */
void terminal_draw(const GArray *rows, Size size)
{
    static const char *const looks[] = {
        [LOOK_PLAIN] = "", [LOOK_BOLD] = "\033[1m", [LOOK_INVERSE] = "\033[7m"};
    g_autoptr(GString) screen = g_string_new(NULL);
    for (unsigned i = 0; i < (unsigned)size.rows; i++) {
        ScreenRow row = i < rows->len ? g_array_index(rows, ScreenRow, i) : (ScreenRow){LOOK_PLAIN, ""};
        g_string_append_printf(screen, "\033[%u;1H\033[K%s%.*s\033[m", i + 1, looks[row.look],
                               (int)table_fit(row.text, size.columns), row.text);
    }
    send_text(screen->str, screen->len);
}

/* ---- Keys ---- */

/* Of the key that `typed` starts with. Esc alone is one, and so is a whole control sequence. */
static size_t key_length(const char *typed)
{
    if (typed[0] != '\033' || (typed[1] != '[' && typed[1] != 'O'))
        return 1;
    size_t length = 2 + strspn(typed + 2, "0123456789;");
    return length + (typed[length] != '\0');
}

static void read_keys(GArray *keys)
{
    static const struct {
        const char *text;
        Key key;
    } bindings[] = {
        {"\033[A", KEY_UP},       {"\033OA", KEY_UP},         {"k", KEY_UP},
        {"\033[B", KEY_DOWN},     {"\033OB", KEY_DOWN},       {"j", KEY_DOWN},
        {"\033[D", KEY_LEFT},     {"\033OD", KEY_LEFT},       {"<", KEY_LEFT},
        {"\033[C", KEY_RIGHT},    {"\033OC", KEY_RIGHT},      {">", KEY_RIGHT},
        {"\033[5~", KEY_PAGE_UP}, {"\033[6~", KEY_PAGE_DOWN}, {"r", KEY_REVERSE},
        {"\n", KEY_OPEN},         {"\r", KEY_OPEN},           {"\033", KEY_BACK},
        {"\177", KEY_BACK},       {"\b", KEY_BACK},           {"q", KEY_QUIT},
    };
    char typed[256] = {0};
    ssize_t count = read(STDIN_FILENO, typed, sizeof typed - 1);
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
        g_array_append_vals(keys, &(Key){KEY_QUIT}, 1);
    for (ssize_t at = 0; at < count;) {
        size_t length = key_length(typed + at);
        for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
            if (strlen(bindings[i].text) == length && memcmp(bindings[i].text, typed + at, length) == 0)
                g_array_append_val(keys, bindings[i].key);
        }
        at += (ssize_t)length;
    }
}

GArray *terminal_await(void)
{
    GArray *keys = g_array_new(false, false, sizeof(Key));
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = bell, .events = POLLIN}};
    poll(sources, G_N_ELEMENTS(sources), -1);
    eventfd_read(bell, &(eventfd_t){0});
    if (atomic_exchange(&must_stop, false)) {
        terminal_close();
        raise(SIGSTOP);
        atomic_store(&has_resumed, true);
    }
    if (atomic_exchange(&has_resumed, false))
        take();
    else if (sources[0].revents != 0)
        read_keys(keys);
    return keys;
}
