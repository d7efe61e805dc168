#include "state/clerk.h"

#include <unistd.h>

static void duty_free(void *pointer)
{
    Duty *duty = pointer;
    g_free(duty->file.name);
    g_clear_pointer(&duty->file.bytes, g_bytes_unref);
    g_clear_error(&duty->file.error);
    duty->free(duty);
}

void clerk_init(Clerk *clerk, const char *dir, void (*end)(void *context, Duty *duty), void *context)
{
    *clerk = (Clerk){dir, g_async_queue_new_full(duty_free), end, context};
}

void clerk_clear(Clerk *clerk)
{
    g_async_queue_unref(clerk->duties);
}

void clerk_assign(Clerk *clerk, Duty *duty)
{
    g_async_queue_push(clerk->duties, duty);
}

typedef struct {
    Duty duty;
    const char *dir;
    GPtrArray *names;
} Removal;

static void remove_files(Duty *duty)
{
    const Removal *removal = (Removal *)duty;
    for (unsigned i = 0; i < removal->names->len; i++) {
        g_autofree char *path = g_build_filename(removal->dir, removal->names->pdata[i], NULL);
        unlink(path);
    }
}

static void removal_free(Duty *duty)
{
    g_ptr_array_unref(((Removal *)duty)->names);
    g_free(duty);
}

void clerk_remove(Clerk *clerk, GPtrArray *names)
{
    const Removal removal = {{.run = remove_files, .free = removal_free}, clerk->dir, names};
    clerk_assign(clerk, g_memdup2(&removal, sizeof removal));
}

static void end_duty(const Clerk *clerk, Duty *duty)
{
    if (duty->end != NULL)
        clerk->end(clerk->context, duty);
    duty_free(duty);
}

bool clerk_work(Clerk *clerk, bool may_block)
{
    g_autoptr(GPtrArray) writers = g_ptr_array_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    Duty *duty = may_block ? g_async_queue_pop(clerk->duties) : g_async_queue_try_pop(clerk->duties);
    bool has_any = duty != NULL;
    for (; duty != NULL; duty = g_async_queue_try_pop(clerk->duties)) {
        duty->run(duty);
        if (duty->file.bytes == NULL) {
            end_duty(clerk, duty);
            continue;
        }
        g_ptr_array_add(writers, duty);
        g_ptr_array_add(files, &duty->file);
    }
    if (files->len > 0)
        cellar_write(clerk->dir, (CellarFile *const *)files->pdata, files->len);
    for (unsigned i = 0; i < writers->len; i++)
        end_duty(clerk, writers->pdata[i]);
    return has_any;
}
