#include "member/follower.h"

#define LONG_AGO INT64_MIN

/* One of this node's sites. */
typedef struct {
    const Site *site;
    Nanos ailing_since; /* NEVER while it is well */
} Post;

/* A topology in which this node has a part. */
typedef struct {
    char *id;
    char *text; /* these two are NULL while it is only known from an adopted worker */
    Layout *layout;
    GArray *posts;
    TopologyStatus status; /* the last that was seen; 0 if none was */
    bool is_adopted;
    bool is_in_zookeeper; /* at the last visit */
} Charge;

/* A visit or a call. */
typedef struct {
    bool is_under_way;
    Nanos began;
    unsigned generation; /* when it began */
} Errand;

struct Follower {
    char *node;
    Nanos refresh_period;
    Nanos patience;

    GHashTable *charges; /* by id */
    /* Counts changes of layout. An answer that another has overtaken may be the older, and is asked again. */
    unsigned generation;
    bool has_visited;
    bool has_news;

    Errand visit;
    bool visit_registers;
    bool wants_visit;
    Nanos next_refresh;
    Nanos view_ends; /* until then, the last visit and its watches are believed */

    Errand call;
    bool call_polls;
    Nanos next_poll;
    Nanos next_beat;
    Nanos lease_ends;
};

/* ---- Charges ---- */

static void charge_free(void *pointer)
{
    Charge *charge = pointer;
    g_free(charge->id);
    g_free(charge->text);
    g_clear_pointer(&charge->layout, layout_free);
    g_array_unref(charge->posts);
    g_free(charge);
}

static Charge *take_charge(Follower *follower, const char *id)
{
    Charge *charge = g_hash_table_lookup(follower->charges, id);
    if (charge == NULL) {
        charge = g_new(Charge, 1);
        *charge = (Charge){.id = g_strdup(id), .posts = g_array_new(false, false, sizeof(Post))};
        g_hash_table_insert(follower->charges, charge->id, charge);
    }
    return charge;
}

static Post *find_post(const Charge *charge, int port)
{
    for (unsigned i = 0; charge != NULL && i < charge->posts->len; i++)
        if (g_array_index(charge->posts, Post, i).site->port == port)
            return &g_array_index(charge->posts, Post, i);
    return NULL;
}

/* A site whose tasks stay keeps its history. */
static GArray *list_posts(const char *node, const Layout *layout, const Charge *before)
{
    GArray *posts = g_array_new(false, false, sizeof(Post));
    for (unsigned i = 0; i < layout->sites->len; i++) {
        const Site *site = layout->sites->pdata[i];
        if (!g_str_equal(site->node, node))
            continue;
        const Post *old = find_post(before, site->port);
        bool stays = old != NULL && executors_have_same_tasks(old->site->executors, site->executors);
        g_array_append_vals(posts, &(Post){site, stays ? old->ailing_since : NEVER}, 1);
    }
    return posts;
}

static void note_change(Follower *follower)
{
    follower->generation++;
    follower->has_news = true;
}

static void drop(Follower *follower, const char *id)
{
    if (g_hash_table_remove(follower->charges, id))
        note_change(follower);
}

/* Returns NULL if this node has no part. A layout that cannot be read changes nothing. */
static Charge *believe(Follower *follower, const Sighting *sighting)
{
    Charge *charge = g_hash_table_lookup(follower->charges, sighting->topology_id);
    if (sighting->layout == NULL) {
        drop(follower, sighting->topology_id);
        return NULL;
    }
    if (charge != NULL && g_strcmp0(charge->text, sighting->layout) == 0)
        return charge;
    g_autoptr(Layout) layout = layout_from_text(sighting->layout, NULL);
    if (layout == NULL)
        return charge;
    g_autoptr(GArray) posts = list_posts(follower->node, layout, charge);
    if (posts->len == 0) {
        drop(follower, sighting->topology_id);
        return NULL;
    }
    charge = take_charge(follower, sighting->topology_id);
    g_free(charge->text);
    g_clear_pointer(&charge->layout, layout_free);
    g_array_unref(charge->posts);
    charge->text = g_strdup(sighting->layout);
    charge->layout = g_steal_pointer(&layout);
    charge->posts = g_steal_pointer(&posts);
    note_change(follower);
    return charge;
}

/* The charges that none of the sightings is about. */
static GList *list_unseen(const Follower *follower, const Sighting *sightings, size_t count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(seen, g_hash_table_lookup(follower->charges, sightings[i].topology_id));
    GList *unseen = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->charges);
    for (void *charge; g_hash_table_iter_next(&each, NULL, &charge);)
        if (!g_hash_table_contains(seen, charge))
            unseen = g_list_prepend(unseen, charge);
    return unseen;
}

Follower *follower_new(const char *node, Nanos refresh_period, Nanos patience)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){
        .node = g_strdup(node),
        .refresh_period = refresh_period,
        .patience = patience,
        .charges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, charge_free),
        .has_news = true,
        .next_refresh = LONG_AGO,
        .view_ends = LONG_AGO,
        .next_poll = LONG_AGO,
        .next_beat = LONG_AGO,
        .lease_ends = LONG_AGO,
    };
    return follower;
}

void follower_free(Follower *follower)
{
    g_hash_table_unref(follower->charges);
    g_free(follower->node);
    g_free(follower);
}

void follower_adopt(Follower *follower, const char *topology_id)
{
    take_charge(follower, topology_id)->is_adopted = true;
}

/* Returns whether its answer still stands. */
static bool end_errand(const Follower *follower, Errand *errand)
{
    g_assert(errand->is_under_way);
    errand->is_under_way = false;
    return errand->generation == follower->generation;
}

static void extend_lease(Follower *follower, const Errand *errand)
{
    follower->lease_ends = MAX(follower->lease_ends, errand->began + FOLLOWER_LEASE);
}

/* ---- ZooKeeper ---- */

void follower_on_watch(Follower *follower)
{
    follower->wants_visit = true;
}

void follower_on_connection(Follower *follower, bool is_connected)
{
    follower->view_ends = LONG_AGO;
    follower->visit_registers = false; /* what is under way was done on another connection */
    if (is_connected)
        follower->next_refresh = LONG_AGO;
}

static void see(Follower *follower, const Sighting *sighting)
{
    Charge *charge = believe(follower, sighting);
    if (charge == NULL)
        return;
    charge->is_in_zookeeper = true;
    if (sighting->status != 0 && sighting->status != charge->status) {
        charge->status = sighting->status;
        follower->has_news = true;
    }
}

static void miss(Follower *follower, Charge *charge)
{
    if (charge->status == STATUS_KILLED) {
        drop(follower, charge->id);
        return;
    }
    if (charge->is_in_zookeeper || !follower->has_visited)
        follower_on_hint(follower);
    charge->is_in_zookeeper = false;
}

void follower_on_visit(Follower *follower, const Sighting *all, size_t count)
{
    /* A server that has not just taken a write may be behind the leader's last answer. */
    bool is_current = follower->visit_registers || follower->visit.began < follower->view_ends;
    if (!end_errand(follower, &follower->visit) || !is_current) {
        follower->next_refresh = LONG_AGO;
        return;
    }
    for (size_t i = 0; i < count; i++)
        see(follower, &all[i]);
    g_autoptr(GList) unseen = list_unseen(follower, all, count);
    for (const GList *node = unseen; node != NULL; node = node->next)
        miss(follower, node->data);
    follower->has_visited = true;
    if (follower->visit_registers) {
        follower->view_ends = follower->visit.began + follower->refresh_period + FOLLOWER_LEASE;
        extend_lease(follower, &follower->visit);
    }
}

void follower_on_visit_failed(Follower *follower)
{
    end_errand(follower, &follower->visit);
    follower->view_ends = LONG_AGO;
    follower->next_refresh = MIN(follower->next_refresh, follower->visit.began + FOLLOWER_BEAT_PERIOD);
}

/* ---- The master ---- */

void follower_on_hint(Follower *follower)
{
    follower->next_poll = LONG_AGO;
}

static bool had_view(const Follower *follower)
{
    return follower->call.began < follower->view_ends;
}

static bool is_for_leader_to_say(const Follower *follower, const Charge *charge)
{
    return !had_view(follower) || (charge != NULL && !charge->is_in_zookeeper);
}

void follower_on_poll(Follower *follower, const Sighting *own, size_t count)
{
    if (!end_errand(follower, &follower->call)) {
        follower_on_hint(follower);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (is_for_leader_to_say(follower, g_hash_table_lookup(follower->charges, own[i].topology_id)))
            believe(follower, &own[i]);
    g_autoptr(GList) unseen = list_unseen(follower, own, count);
    for (const GList *node = unseen; node != NULL; node = node->next)
        if (is_for_leader_to_say(follower, node->data))
            drop(follower, ((const Charge *)node->data)->id);
    extend_lease(follower, &follower->call);
}

void follower_on_beat(Follower *follower)
{
    end_errand(follower, &follower->call);
    extend_lease(follower, &follower->call);
}

void follower_on_call_failed(Follower *follower)
{
    end_errand(follower, &follower->call);
    if (!follower->call_polls || !had_view(follower))
        follower->lease_ends = LONG_AGO;
    follower->next_poll = MIN(follower->next_poll, follower->call.began + FOLLOWER_BEAT_PERIOD);
}

void follower_set_ailing(Follower *follower, const char *topology_id, int port, bool is_ailing, Nanos now)
{
    Post *post = find_post(g_hash_table_lookup(follower->charges, topology_id), port);
    if (post != NULL)
        post->ailing_since = is_ailing ? MIN(post->ailing_since, now) : NEVER;
}

/* ---- Moves ---- */

static void begin_errand(const Follower *follower, Errand *errand, Nanos now)
{
    *errand = (Errand){.is_under_way = true, .began = now, .generation = follower->generation};
}

static void plan_visit(Follower *follower, Nanos now, Moves *moves)
{
    if (follower->visit.is_under_way)
        return;
    moves->registers = now >= follower->next_refresh;
    moves->visits = moves->registers || (follower->wants_visit && now < follower->view_ends);
    if (!moves->visits) {
        moves->deadline = MIN(moves->deadline, follower->next_refresh);
        return;
    }
    begin_errand(follower, &follower->visit, now);
    follower->wants_visit = false;
    follower->visit_registers = moves->registers;
    if (moves->registers)
        follower->next_refresh = now + follower->refresh_period;
}

/* Whether each adopted worker's fate is known. */
static bool knows_all(const Follower *follower)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->charges);
    for (void *charge; g_hash_table_iter_next(&each, NULL, &charge);)
        if (((const Charge *)charge)->layout == NULL)
            return false;
    return true;
}

/* A beat that is due may follow a poll, so that polls which keep failing do not starve it. Without a view of
 * ZooKeeper, a poll comes before each beat. */
static void plan_call(Follower *follower, Nanos now, Moves *moves)
{
    if (follower->call.is_under_way)
        return;
    bool may_beat = now < follower->lease_ends && knows_all(follower);
    bool is_beat_due = may_beat && now >= follower->next_beat;
    if ((!may_beat || now >= follower->view_ends) && follower->next_poll != LONG_AGO)
        follower->next_poll = MIN(follower->next_poll, follower->call.began + FOLLOWER_BEAT_PERIOD);
    bool is_poll_due = now >= follower->next_poll || (is_beat_due && now >= follower->view_ends);

    moves->beats = is_beat_due && (follower->call_polls || !is_poll_due);
    moves->polls = is_poll_due && !moves->beats;
    if (!moves->beats && !moves->polls) {
        moves->deadline =
            MIN(moves->deadline, MIN(follower->next_poll, may_beat ? follower->next_beat : NEVER));
        return;
    }
    begin_errand(follower, &follower->call, now);
    follower->call_polls = moves->polls;
    if (moves->polls)
        follower->next_poll = now + FOLLOWER_POLL_PERIOD;
    else
        follower->next_beat = now + FOLLOWER_BEAT_PERIOD;
}

Moves follower_advance(Follower *follower, Nanos now)
{
    Moves moves = {.deadline = NEVER};
    plan_visit(follower, now, &moves);
    plan_call(follower, now, &moves);
    moves.assigns = follower->has_news && follower->has_visited && knows_all(follower);
    follower->has_news &= !moves.assigns;
    return moves;
}

/* ---- What is believed ---- */

/* Those of the charges whose status is known, or of all; and whose trouble began after `cutoff`. */
static GArray *list_duties(const Follower *follower, bool needs_status, Nanos cutoff)
{
    GArray *duties = g_array_new(false, false, sizeof(Duty));
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->charges);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const Charge *charge = value;
        if (needs_status && charge->status == 0 && !charge->is_adopted)
            continue;
        for (unsigned i = 0; i < charge->posts->len; i++) {
            const Post *post = &g_array_index(charge->posts, Post, i);
            if (post->ailing_since > cutoff)
                g_array_append_vals(
                    duties, &(Duty){charge->id, charge->text, post->site, charge->status == STATUS_ACTIVE},
                    1);
        }
    }
    return duties;
}

GArray *follower_duties(const Follower *follower)
{
    return list_duties(follower, true, LONG_AGO);
}

GArray *follower_vouched(const Follower *follower, Nanos now)
{
    return list_duties(follower, false, now - follower->patience);
}
