#include "supervisor/scheduler.h"

#include "base/cores.h"
#include "base/log.h"
#include "supervisor/umpire.h"
#include "worker/petition.h"

/* A container's limit can change while it runs. */
#define BUDGET_LIFE (5 * SECOND)
/* Rounds follow petitions at once, but take no more than one part in this many of a core. */
#define REST_FACTOR 20
/* A worker that has hung must not go on claiming what it last wanted. */
#define USAGE_LIFE (3 * SECOND)

typedef struct {
    Party party; /* it owns its topology's id */
    Portion told;
    Watch *watch;
    Nanos heard_at;
    bool awaits_answer;
} Petitioner;

struct Scheduler {
    json_object *settings;
    Budget budget;
    Nanos budget_ends;
    double logged_cores;
    Umpire *umpire; /* NULL if fairness is off */
    GMutex lock;    /* the main thread holds it to change the petitioners, and any other to read them */
    GPtrArray *petitioners;
    guint round; /* if one is to come */
    Nanos rest_ends;
};

static void petitioner_free(void *pointer)
{
    Petitioner *petitioner = pointer;
    g_free((char *)petitioner->party.petition.topology);
    g_free(petitioner->party.petition.claims);
    g_free(petitioner);
}

Scheduler *scheduler_new(json_object *settings)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->settings = settings;
    scheduler->umpire = conf_bool(settings, "bora.supervisor.fairness", true) ? umpire_new() : NULL;
    g_mutex_init(&scheduler->lock);
    scheduler->petitioners = g_ptr_array_new_with_free_func(petitioner_free);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    g_clear_handle_id(&scheduler->round, g_source_remove);
    g_ptr_array_unref(scheduler->petitioners);
    g_clear_pointer(&scheduler->umpire, umpire_free);
    g_mutex_clear(&scheduler->lock);
    g_free(scheduler);
}

static bool has_claims(const Scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->petitioners->len; i++) {
        if (((const Petitioner *)scheduler->petitioners->pdata[i])->party.petition.n_claims > 0)
            return true;
    }
    return false;
}

static void review_budget(Scheduler *scheduler, Nanos now)
{
    if (now >= scheduler->budget_ends) {
        scheduler->budget = petition_budget(scheduler->settings);
        scheduler->budget_ends = now + BUDGET_LIFE;
    }
    if (scheduler->budget.cores == scheduler->logged_cores || !has_claims(scheduler))
        return;
    scheduler->logged_cores = scheduler->budget.cores;
    log_info("supervisor", "elastic executors may share %.3g cores, on up to %u lanes",
             scheduler->budget.cores, scheduler->budget.lanes);
}

static void share_machine(Scheduler *scheduler, Nanos now)
{
    const GPtrArray *petitioners = scheduler->petitioners;
    g_autofree Party **parties = g_new(Party *, petitioners->len);
    for (unsigned i = 0; i < petitioners->len; i++) {
        Petitioner *petitioner = petitioners->pdata[i];
        parties[i] = &petitioner->party;
        if (now - petitioner->heard_at > USAGE_LIFE)
            parties[i]->usage.used = parties[i]->usage.wanted = 0;
    }
    umpire_decide(scheduler->umpire, parties, petitioners->len, scheduler->budget, now);
}

static void answer(Petitioner *petitioner)
{
    Party *party = &petitioner->party;
    bool has_news = petitioner->awaits_answer ||
                    (party->usage.weight > 0 && !petition_is_like_portion(petitioner->told, party->portion));
    for (size_t i = 0; i < party->petition.n_claims; i++) {
        Claim *claim = &party->petition.claims[i];
        has_news |= claim->lanes != claim->grant.lanes;
        claim->lanes = claim->grant.lanes;
    }
    petitioner->awaits_answer = false;
    if (has_news) {
        g_autoptr(json_object) body = petition_grants_to_json(&party->petition);
        if (party->portion.machine > 0)
            petition_add_portion(body, party->portion);
        petitioner->told = party->portion;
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
    if (scheduler->umpire != NULL)
        share_machine(scheduler, clock_now());
    g_autofree Petition **petitions = g_new(Petition *, petitioners->len);
    for (unsigned i = 0; i < petitioners->len; i++)
        petitions[i] = &((Petitioner *)petitioners->pdata[i])->party.petition;
    grants_decide(petitions, petitioners->len, scheduler->budget);
    scheduler->rest_ends = clock_now() + REST_FACTOR * (cores_time_used(CLOCK_THREAD_CPUTIME_ID) - began);
    for (unsigned i = 0; i < petitioners->len; i++)
        answer(petitioners->pdata[i]);
    return G_SOURCE_REMOVE;
}

static void call_round(Scheduler *scheduler)
{
    Nanos rest = MAX(scheduler->rest_ends - clock_now(), 0);
    if (scheduler->round == 0 && (scheduler->umpire != NULL || has_claims(scheduler)))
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
        const Petitioner newcomer = {.party.petition.topology = g_strdup(topology_id), .watch = watch};
        g_ptr_array_add(scheduler->petitioners, g_memdup2(&newcomer, sizeof newcomer));
    }
    Petitioner *petitioner = scheduler->petitioners->pdata[place];
    petition_read(&petitioner->party.petition, body);
    petitioner->party.usage = petition_read_usage(body);
    petitioner->heard_at = clock_now();
    /* A limit lapses unless it is renewed. */
    petitioner->awaits_answer = petitioner->party.petition.n_claims > 0 || petitioner->told.limit > 0;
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
        const Petition *petition = &((const Petitioner *)scheduler->petitioners->pdata[i])->party.petition;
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
