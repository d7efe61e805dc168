#include "supervisor/scheduler.h"

#include "base/cores.h"
#include "base/log.h"
#include "worker/petition.h"

/* A container's limit can change while it runs. */
#define BUDGET_LIFE (5 * SECOND)
/* Rounds follow petitions at once, but take no more than one part in this many of a core. */
#define REST_FACTOR 20

typedef struct {
    Petition petition; /* it owns its topology's id */
    Watch *watch;
    bool awaits_answer;
} Petitioner;

struct Scheduler {
    json_object *settings;
    Budget budget;
    Nanos budget_ends;
    GMutex lock; /* the main thread holds it to change the petitioners, and any other to read them */
    GPtrArray *petitioners;
    guint round; /* if one is to come */
    Nanos rest_ends;
};

static void petitioner_free(void *pointer)
{
    Petitioner *petitioner = pointer;
    g_free((char *)petitioner->petition.topology);
    g_free(petitioner->petition.claims);
    g_free(petitioner);
}

Scheduler *scheduler_new(json_object *settings)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->settings = settings;
    g_mutex_init(&scheduler->lock);
    scheduler->petitioners = g_ptr_array_new_with_free_func(petitioner_free);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    g_clear_handle_id(&scheduler->round, g_source_remove);
    g_ptr_array_unref(scheduler->petitioners);
    g_mutex_clear(&scheduler->lock);
    g_free(scheduler);
}

static void review_budget(Scheduler *scheduler, Nanos now)
{
    if (now < scheduler->budget_ends)
        return;
    Budget before = scheduler->budget;
    scheduler->budget = petition_budget(scheduler->settings);
    scheduler->budget_ends = now + BUDGET_LIFE;
    if (scheduler->budget.cores != before.cores)
        log_info("supervisor", "elastic executors may share %.3g cores, on up to %u lanes",
                 scheduler->budget.cores, scheduler->budget.lanes);
}

static void answer(Petitioner *petitioner)
{
    Petition *petition = &petitioner->petition;
    bool has_news = petitioner->awaits_answer;
    for (size_t i = 0; i < petition->n_claims; i++) {
        Claim *claim = &petition->claims[i];
        has_news |= claim->lanes != claim->grant.lanes;
        claim->lanes = claim->grant.lanes;
    }
    petitioner->awaits_answer = false;
    if (has_news) {
        g_autoptr(json_object) body = petition_grants_to_json(petition);
        watch_send(petitioner->watch, &(Message){.type = MESSAGE_GRANTS, .body = body});
    }
}

static gboolean hold_round(void *pointer)
{
    Scheduler *scheduler = pointer;
    const GPtrArray *petitioners = scheduler->petitioners;
    scheduler->round = 0;
    review_budget(scheduler, clock_now());
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&scheduler->lock);
    Nanos began = cores_time_used(CLOCK_THREAD_CPUTIME_ID);
    g_autofree Petition **petitions = g_new(Petition *, petitioners->len);
    for (unsigned i = 0; i < petitioners->len; i++)
        petitions[i] = &((Petitioner *)petitioners->pdata[i])->petition;
    grants_decide(petitions, petitioners->len, scheduler->budget);
    scheduler->rest_ends = clock_now() + REST_FACTOR * (cores_time_used(CLOCK_THREAD_CPUTIME_ID) - began);
    for (unsigned i = 0; i < petitioners->len; i++)
        answer(petitioners->pdata[i]);
    return G_SOURCE_REMOVE;
}

static void call_round(Scheduler *scheduler)
{
    bool has_claims = false;
    for (unsigned i = 0; i < scheduler->petitioners->len && !has_claims; i++)
        has_claims = ((const Petitioner *)scheduler->petitioners->pdata[i])->petition.n_claims > 0;
    Nanos rest = MAX(scheduler->rest_ends - clock_now(), 0);
    if (has_claims && scheduler->round == 0)
        scheduler->round =
            g_timeout_add_full(G_PRIORITY_HIGH, (guint)(rest / MILLISECOND), hold_round, scheduler, NULL);
}

static gboolean has_watch(const void *petitioner, const void *watch)
{
    return ((const Petitioner *)petitioner)->watch == watch;
}

void scheduler_hear(Scheduler *scheduler, Watch *watch, const char *topology_id, json_object *body)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&scheduler->lock);
    guint place = scheduler->petitioners->len;
    if (!g_ptr_array_find_with_equal_func(scheduler->petitioners, watch, has_watch, &place)) {
        const Petitioner newcomer = {.petition.topology = g_strdup(topology_id), .watch = watch};
        g_ptr_array_add(scheduler->petitioners, g_memdup2(&newcomer, sizeof newcomer));
    }
    Petitioner *petitioner = scheduler->petitioners->pdata[place];
    petition_read(&petitioner->petition, body);
    petitioner->awaits_answer = petitioner->petition.n_claims > 0;
    call_round(scheduler);
}

json_object *scheduler_describe(Scheduler *scheduler)
{
    json_object *ledger = json_object_new_object();
    conf_add_number(ledger, "cores", cores_available(scheduler->settings));
    json_object *petitions = json_object_new_array();
    json_object_object_add(ledger, "petitions", petitions);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&scheduler->lock);
    for (unsigned i = 0; i < scheduler->petitioners->len; i++) {
        const Petition *petition = &((const Petitioner *)scheduler->petitioners->pdata[i])->petition;
        json_object *body = petition_to_json(petition);
        conf_set_string(body, "topology", petition->topology);
        json_object_array_add(petitions, body);
    }
    return ledger;
}

void scheduler_forget(Scheduler *scheduler, Watch *watch)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&scheduler->lock);
    guint place = 0;
    if (g_ptr_array_find_with_equal_func(scheduler->petitioners, watch, has_watch, &place)) {
        g_ptr_array_remove_index(scheduler->petitioners, place);
        call_round(scheduler);
    }
}
