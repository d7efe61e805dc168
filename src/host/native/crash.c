#include "host/native/crash.h"

#include "base/elf.h"
#include "base/files.h"

#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

/* A Header, the component's id with its NUL, and the lines of backtrace_symbols_fd. */
#define CRASH_FILE "crash"
#define CRASH_VERSION 1
#define MOST_FRAMES 32
/* The handler's own, and the kernel's way into it. */
#define OWN_FRAMES 2
#define HANDLER_STACK_BYTES ((size_t)256 * 1024)

typedef struct {
    uint32_t version;
    uint32_t task;
    int32_t signal;
    int32_t has_address;
    uint64_t address;
} Header;

/* In the worker */

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static struct sigaction earlier[NSIG];
static char *crash_path;
static _Thread_local const Task *suspect;

static void die_of(int number)
{
    signal(number, SIG_DFL);
    (void)raise(number);
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    const struct sigaction *action = &earlier[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        die_of(number);
    else if ((action->sa_flags & SA_SIGINFO) != 0)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (suspect == NULL) {
        pass_on(number, info, context);
        return;
    }
    int file = open(crash_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* Another thread has crashed first, and will end the process when its file is whole. */
    if (file < 0)
        sleep(1);
    bool has_address = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0;
    Header header = {CRASH_VERSION, suspect->id, number, has_address,
                     has_address ? (uintptr_t)info->si_addr : 0};
    char *id = suspect->component->id;
    /* Before the backtrace, which a smashed stack may cut short. */
    if (writev(file, (struct iovec[]){{&header, sizeof header}, {id, strlen(id) + 1}}, 2) > 0) {
        void *frames[MOST_FRAMES];
        int count = backtrace(frames, MOST_FRAMES);
        backtrace_symbols_fd(frames + OWN_FRAMES, count - OWN_FRAMES, file);
    }
    die_of(number);
}

void crash_catch(const char *worker_dir)
{
    crash_path = g_build_filename(worker_dir, CRASH_FILE, NULL);
    /* Its first call loads a library, which a handler may not. */
    backtrace(&(void *){NULL}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        int number = fatal_signals[i];
        sigaction(number, NULL, &earlier[number]);
        struct sigaction action = {.sa_sigaction = on_signal,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
        action.sa_mask = earlier[number].sa_mask;
        sigaction(number, &action, NULL);
    }
}

void *crash_enter_thread(void)
{
    void *stack = g_malloc(HANDLER_STACK_BYTES);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = HANDLER_STACK_BYTES}, NULL);
    return stack;
}

void crash_leave_thread(void *stack)
{
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    g_free(stack);
}

const Task *crash_suspect(const Task *task)
{
    const Task *before = suspect;
    suspect = task;
    return before;
}

/* In the supervisor */

/* A frame reads PATH(SYMBOL+0xOFFSET)[0xADDRESS], with no symbol unless the function is exported. The caller
 * frees the function's name, which is NULL if none is known. */
static char *append_frame(GString *report, const char *line, bool is_first)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(.*)\\((.*)\\+0x([0-9a-f]+)\\) ?\\[.*$", line, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4) {
        g_string_append_printf(report, "\n    %s", line);
        return NULL;
    }
    g_autofree char *file_name = g_path_get_basename(parts[1]);
    if (parts[2][0] != '\0') {
        g_string_append_printf(report, "\n    %s+0x%s in %s", parts[2], parts[3], file_name);
        return g_strdup(parts[2]);
    }
    g_autoptr(GBytes) file = files_map(parts[1]);
    /* A caller's address is the one after its call, which may be the next function's. */
    char *name =
        file != NULL ? elf_function_at(file, g_ascii_strtoull(parts[3], NULL, 16) - !is_first) : NULL;
    g_string_append_printf(report, "\n    %s in %s+0x%s", name != NULL ? name : "?", file_name, parts[3]);
    return name;
}

static void describe(Crash *crash, const Header *header, const char *frames)
{
    g_autoptr(GString) backtrace = g_string_new(NULL);
    g_autofree char *function = NULL;
    g_auto(GStrv) lines = g_strsplit(frames, "\n", MOST_FRAMES);
    for (GStrv line = lines; *line != NULL && **line != '\0'; line++) {
        g_autofree char *name = append_frame(backtrace, *line, line == lines);
        if (function == NULL && strstr(*line, "/libc.so") == NULL)
            function = g_steal_pointer(&name);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "task %u crashed with signal %d (%s)", header->task, header->signal,
                    g_strsignal(header->signal));
    if (header->has_address)
        g_string_append_printf(text, " at address 0x%" G_GINT64_MODIFIER "x", header->address);
    if (function != NULL)
        g_string_append_printf(text, ", in %s", function);
    crash->headline = g_utf8_make_valid(text->str, -1);
    g_string_append_printf(text, ". Its worker ends with it; run it as a program to restart it alone%s",
                           backtrace->str);
    crash->report = g_utf8_make_valid(text->str, -1);
}

bool crash_read(const char *worker_dir, Crash *crash)
{
    g_autofree char *path = g_build_filename(worker_dir, CRASH_FILE, NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    Header header;
    if (!g_file_get_contents(path, &bytes, &size, NULL) || size <= sizeof header ||
        size <= sizeof header + strlen(bytes + sizeof header))
        return false;
    memcpy(&header, bytes, sizeof header);
    if (header.version != CRASH_VERSION)
        return false;
    const char *id = bytes + sizeof header;
    crash->component = g_utf8_make_valid(id, -1);
    crash->source = g_strdup_printf("%s:%u", crash->component, header.task);
    describe(crash, &header, id + strlen(id) + 1);
    return true;
}

void crash_clear(Crash *crash)
{
    g_free(crash->component);
    g_free(crash->source);
    g_free(crash->headline);
    g_free(crash->report);
}
