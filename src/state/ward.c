#include "state/ward_parts.h"

#include "base/log.h"

/* ---- Epochs ---- */

static void prune(Ward *ward, uint64_t failed_epoch, Nanos now)
{
    g_autoptr(GArray) pinned = pins_review(ward->pins, now);
    clerk_remove(&ward->clerk,
                 cellar_prune(&ward->cellar, &(Keeping){ward->plan->accord.horizon, failed_epoch, pinned}));
}

static void begin_epoch(Ward *ward, Letter *letter, Nanos now)
{
    const Agenda *agenda = &ward->round.agenda;
    if (round_of(agenda->epoch) != round_of(letter->view))
        prune(ward, 0, now);
    atomic_store(&ward->relay.fresh_bytes, 0);
    round_begin(&ward->round, letter, now);
    if (agenda->savepoint == NULL || letter->body.has_failed)
        return;
    Pin *pin = pins_touch(ward->pins, agenda->savepoint, now);
    pin->state = PIN_PENDING;
    pin->is_requested = true;
    pin->epoch = agenda->epoch;
}

static void end_savepoint(Ward *ward, Pin *pin)
{
    pin->state = ward->minutes.trouble != NULL ? PIN_FAILED : PIN_DONE;
    g_free(pin->trouble);
    pin->trouble = g_strdup(ward->minutes.trouble);
    pin->heads.length = 0;
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Berth berth = ward->plan->accord.berths[id];
        g_autoptr(GPtrArray) chain =
            berth.holder == ward->geography->self
                ? cellar_chain(&ward->cellar, id, (CheckpointId){pin->epoch, berth.life})
                : NULL;
        if (chain != NULL && chain->len > 0)
            *BUFFER_PUSH(&pin->heads, DocketHead) = ((const Docket *)chain->pdata[0])->head;
    }
}

static void commit(Ward *ward, const Horizon *horizon, Nanos now)
{
    ward->plan->accord.horizon = *horizon;
    conductor_note_commit(&ward->conductor, horizon);
    log_pool_shrink(&ward->relay.pool);
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Post *post = &ward->relay.posts[id];
        uint64_t mark = post->task != NULL ? seat_commit(&ward->seats.seats[id], horizon) : 0;
        bool has_left = ward->plan->accord.berths[id].holder != ward->geography->self;
        if (post->journal != NULL)
            ward_release_journal(ward, post->journal, has_left ? UINT64_MAX : mark);
    }
    if (ward->round.agenda.epoch == horizon->committed)
        ward_expect_arrivals(ward);
    atomic_store(&ward->wiring.engine->cycle_excess, 0);
    prune(ward, 0, now);
}

static void end_epoch(Ward *ward, Letter *letter, Nanos now)
{
    bool was_failing = ward->minutes.trouble != NULL;
    const Minutes *minutes = &ward->minutes;
    minutes_clear(&ward->minutes);
    minutes_read(&ward->minutes, &letter->body, &ward->wiring);
    if (letter->body.has_failed)
        return;
    round_end(&ward->round);
    *(minutes->trouble != NULL ? &ward->n_failures : &ward->n_checkpoints) += 1;
    if (minutes->trouble != NULL && !was_failing && ward->conductor.acts) {
        g_autofree char *message =
            g_strdup_printf("a checkpoint failed, and the topology goes on without it: %s", minutes->trouble);
        ward_complain(ward, message);
    }
    if (minutes->trouble == NULL && was_failing)
        log_info(WARD_SOURCE, "checkpoints succeed again");
    if (ward->round.agenda.savepoint != NULL)
        end_savepoint(ward, pins_touch(ward->pins, ward->round.agenda.savepoint, now));
    if (minutes->horizon.committed == minutes->epoch)
        commit(ward, &minutes->horizon, now);
    else if (minutes->trouble != NULL)
        prune(ward, minutes->epoch, now);
    if (conductor_needs_view(&ward->conductor))
        council_plead(&ward->council, now);
}

static void pass_on_urges(Ward *ward)
{
    if (!ward->round.is_under_way && atomic_exchange(&ward->relay.is_urgent, false))
        conductor_urge(&ward->conductor, NULL, false);
    for (unsigned i = 0; i < ward->pins->len; i++) {
        Pin *pin = ward->pins->pdata[i];
        if (pin->state == PIN_PENDING && !pin->is_requested)
            conductor_urge(&ward->conductor, pin->name, pin->is_quiet);
        pin->is_requested = true;
    }
}

/* ---- Letters ---- */

static void take_letter(Ward *ward, Letter *letter, Nanos now)
{
    if (letter->kind <= LETTER_NOTES)
        relay_receive(&ward->relay, letter, now);
    else if (letter->kind == LETTER_BEGIN)
        begin_epoch(ward, letter, now);
    else if (letter->kind == LETTER_END)
        end_epoch(ward, letter, now);
    else if (letter->kind == LETTER_DONE || letter->kind == LETTER_URGE)
        conductor_receive(&ward->conductor, letter, now);
    else if (letter->kind == LETTER_PROGRESS)
        crier_receive(&ward->crier, letter);
    else if (letter->kind < LETTER_PROGRESS)
        shipping_receive(&ward->shipping, letter);
    else
        letter->body.has_failed = true;
}

/* Returns false if one is malformed. */
static bool take_letters(Ward *ward, uint32_t sender, Span letters, Nanos now)
{
    Scanner in = {.rest = letters};
    Letter letter;
    for (Span whole; letter_read(&in, sender, &letter, &whole); scan_require(&in, !letter.body.has_failed)) {
        if (letter.kind <= LETTER_PLAN)
            council_receive(&ward->council, &letter, now);
        else if (letter.kind == LETTER_NOTES ||
                 (ward->council.is_settled && letter.view == ward->plan->accord.view))
            take_letter(ward, &letter, now);
        else if (letter.view != 0 && letter.view == council_awaited(&ward->council))
            buffer_append(&ward->early[sender], whole.start, whole.length);
        if (letter.kind <= LETTER_PLAN || (letter.kind >= LETTER_BEGIN && letter.kind <= LETTER_URGE))
            waker_wake(&ward->waker);
    }
    return !in.has_failed;
}

/* ---- The council's delegate ---- */

static void close_channels(void *pointer, Nanos now)
{
    Ward *ward = pointer;
    ward->unsettled_at = MIN(ward->unsettled_at, now);
    crier_end_view(&ward->crier);
    relay_close(&ward->relay, now);
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++)
        seat_pause(&ward->seats.seats[id]);
    round_end(&ward->round);
    conductor_stop(&ward->conductor);
    shipping_reset(&ward->shipping, 0);
    for (uint32_t rank = 0; rank < ward->geography->n_ranks; rank++)
        buffer_clear(&ward->early[rank]);
    for (unsigned i = 0; i < ward->pins->len; i++)
        ((Pin *)ward->pins->pdata[i])->is_requested = false;
}

static void write_and_free(Offer *offer, Buffer *out)
{
    if (offer != NULL) {
        offer_write(offer, out);
        offer_free(offer);
    }
}

static void write_report(void *pointer, Buffer *out)
{
    Ward *ward = pointer;
    const Accord *accord = &ward->plan->accord;
    uint32_t self = ward->geography->self;
    accord_write(accord, &ward->wiring, ward->geography, out);
    put_u8(out, ward->has_lost_link);
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        write_and_free(seat_offer(&ward->seats.seats[id], self), out);
        write_and_free(post_offer_journal(&ward->relay.posts[id], self), out);
        for (unsigned i = 0; i < ward->cellar.dockets[id]->len; i++) {
            Docket *docket = ward->cellar.dockets[id]->pdata[i];
            if (docket->head.id.epoch >= accord->horizon.spare &&
                cellar_can_restore(&ward->cellar, id, docket->head.id))
                offer_write(&(Offer){.footing = FOOTING_CHECKPOINT, .docket = docket}, out);
        }
    }
}

static void follow_plan(void *pointer, Plan *plan, Nanos now)
{
    Ward *ward = pointer;
    Plan earlier = *ward->plan;
    *ward->plan = *plan;
    *plan = earlier;
    const Accord *accord = &ward->plan->accord;
    const Buffer *ancestors = &accord->ancestors;
    bool follows_on =
        ancestors->length > 0 &&
        BUFFER_ITEMS(ancestors, uint64_t)[BUFFER_COUNT(ancestors, uint64_t) - 1] == earlier.accord.view;
    if (ward->plan->trouble->len > 0 && !g_string_equal(ward->plan->trouble, earlier.trouble))
        ward_complain(ward, ward->plan->trouble->str);
    plan_free(plan);
    if (ward->geography->n_ranks > 1)
        log_info(WARD_SOURCE, "view %u has %u of the %u workers", round_of(accord->view),
                 geography_count(ward->geography, accord->members), ward->geography->n_ranks);
    ward->unsettled_at = NEVER;
    shipping_reset(&ward->shipping, accord->view);
    conductor_resume(&ward->conductor, follows_on, now);
    ward->has_lost_link = false;
    crier_begin_view(&ward->crier, accord->view, accord->members);
    ward_carry_out_plan(ward, follows_on && ward->plan->is_seamless, now);
    for (uint32_t rank = 0; rank < ward->geography->n_ranks; rank++) {
        Buffer early = ward->early[rank];
        ward->early[rank] = (Buffer){0};
        if (!take_letters(ward, rank, buffer_span(&early), now))
            council_plead(&ward->council, now);
        buffer_clear(&early);
    }
}

static void tell_harm(void *ward, const char *harm)
{
    ward_complain(ward, harm);
}

/* ---- Threads ---- */

static void end_duty(void *pointer, Duty *duty)
{
    Ward *ward = pointer;
    pthread_mutex_lock(&ward->lock);
    duty->end(duty, ward->options.now());
    pthread_mutex_unlock(&ward->lock);
    waker_wake(&ward->waker);
}

bool ward_work(Ward *ward, bool may_block)
{
    return clerk_work(&ward->clerk, may_block);
}

static void take_own_letters(Ward *ward, Nanos now)
{
    uint32_t self = ward->geography->self;
    for (Span letters; (letters = mail_take(&ward->mail, self)).length > 0;) {
        bool are_sound = take_letters(ward, self, letters, now);
        g_assert(are_sound);
    }
}

static void tell_of_slips(Ward *ward)
{
    if (ward->has_told_of_slips || atomic_load(&ward->relay.n_slips) == 0)
        return;
    ward->has_told_of_slips = true;
    ward_complain(ward,
                  "a task has missed or repeated tuples, which the worker's log names: a durable log is "
                  "damaged, or a bolt that is declared deterministic is not");
}

/* The council and the conductor each act only on all that this worker has told itself. */
Nanos ward_advance(Ward *ward)
{
    pthread_mutex_lock(&ward->lock);
    Nanos now = ward->options.now();
    take_own_letters(ward, now);
    if (atomic_exchange(&ward->seats.has_lost, false))
        council_plead(&ward->council, now);
    tell_of_slips(ward);
    Nanos round_due = round_advance(&ward->round, now);
    Nanos due = council_advance(&ward->council, now);
    take_own_letters(ward, now);
    if (ward->council.is_settled)
        pass_on_urges(ward);
    Nanos epoch_due = conductor_advance(&ward->conductor, now, ward->options.wall_ms());
    Nanos sync_due = ward_sync_journals(ward, now);
    pthread_mutex_unlock(&ward->lock);
    return MIN(MIN(due, round_due), MIN(epoch_due, sync_due));
}

Waker *ward_waker(Ward *ward)
{
    return &ward->waker;
}

void ward_hear_link(Ward *ward, uint32_t rank, LinkNews news)
{
    pthread_mutex_lock(&ward->lock);
    ward->has_lost_link |= news != LINK_OPENED;
    council_hear_link(&ward->council, rank, news, ward->options.now());
    mail_discard(&ward->mail, rank);
    pthread_mutex_unlock(&ward->lock);
    waker_wake(&ward->waker);
}

Span ward_take_letters(Ward *ward, uint32_t rank)
{
    return mail_take(&ward->mail, rank);
}

bool ward_receive_letters(Ward *ward, uint32_t rank, Span letters)
{
    pthread_mutex_lock(&ward->lock);
    bool are_sound = take_letters(ward, rank, letters, ward->options.now());
    pthread_mutex_unlock(&ward->lock);
    return are_sound;
}

bool ward_is_at_rest(Ward *ward)
{
    pthread_mutex_lock(&ward->lock);
    bool is_at_rest =
        ward->council.is_settled && !ward->round.is_under_way && !atomic_load(&ward->seats.has_lost);
    pthread_mutex_unlock(&ward->lock);
    return is_at_rest;
}

void ward_follow(Ward *ward, Geography *geography)
{
    pthread_mutex_lock(&ward->lock);
    Geography earlier = *ward->geography;
    *ward->geography = *geography;
    *geography = earlier;
    pthread_mutex_unlock(&ward->lock);
    geography_free(geography);
    waker_wake(&ward->waker);
}

/* ---- Setting up ---- */

/* Returns the latest round that is on disk. */
static uint32_t open_files(Ward *ward)
{
    const WardOptions *options = &ward->options;
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    cellar_open(&ward->cellar, options->dir, &ward->wiring, faults);
    ward->plan->accord.horizon = ward->cellar.horizon;
    ward->syncing = (Syncing){.due_at = NEVER, .deposits = g_new0(uint64_t, ward->wiring.n_tasks + 1)};
    uint64_t latest = 0;
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        const GPtrArray *dockets = ward->cellar.dockets[id];
        latest = MAX(
            latest, dockets->len > 0 ? ((const Docket *)dockets->pdata[dockets->len - 1])->head.id.epoch : 0);
        Post *post = &ward->relay.posts[id];
        if (post->task == NULL || !task_protection(post->task)->is_durable)
            continue;
        post->journal =
            journal_open(options->dir, id, post->task->n_channels, options->journal_limits, faults);
        ward->syncing.due_at = 0;
        Offer *offer = post_offer_journal(post, 0);
        latest = MAX(latest, offer != NULL ? trail_life(&offer->docket->trail) : 0);
        g_clear_pointer(&offer, offer_free);
    }
    for (unsigned i = 0; i < faults->len; i++)
        ward_complain(ward, faults->pdata[i]);
    return round_of(latest);
}

static void assemble(Ward *ward, uint32_t last_round)
{
    const Geography *geography = ward->geography;
    ward->council = (Council){.wiring = &ward->wiring,
                              .geography = geography,
                              .accord = &ward->plan->accord,
                              .mail = &ward->mail,
                              .delegate = {close_channels, write_report, follow_plan, tell_harm, ward},
                              .patience = ward->options.patience,
                              .random = {ward->options.seed}};
    council_init(&ward->council, last_round);
    ward->conductor =
        (Conductor){.wiring = &ward->wiring, .geography = geography, .plan = ward->plan, .mail = &ward->mail};
    conductor_init(&ward->conductor);
    ward->shipping = (Shipping){.mail = &ward->mail,
                                .clerk = &ward->clerk,
                                .cellar = &ward->cellar,
                                .on_receipt = round_hear_receipt,
                                .context = &ward->round};
    shipping_init(&ward->shipping);
    ward->round = (Round){.geography = geography,
                          .plan = ward->plan,
                          .seats = &ward->seats,
                          .shipping = &ward->shipping,
                          .failure_gap = ward->options.failure_gap};
    round_init(&ward->round);
}

Ward *ward_new(Engine *engine, Geography *geography, const WardOptions *options, GError **error)
{
    Ward *ward = g_new(Ward, 1);
    *ward = (Ward){.options = *options,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .geography = geography,
                   .unsettled_at = options->now()};
    if (!waker_init(&ward->waker, error)) {
        geography_free(geography);
        g_free(ward);
        return NULL;
    }
    wiring_init(&ward->wiring, engine);
    mail_init(&ward->mail, geography->n_ranks, geography->self, &ward->waker,
              engine->border != NULL ? &engine->border->waker : NULL);
    relay_init(&ward->relay, &ward->wiring, &ward->mail, options->log_limit, options->wall_ms);
    seats_init(&ward->seats, &ward->relay);
    crier_init(&ward->crier, engine->timekeeper, &ward->mail);
    clerk_init(&ward->clerk, options->dir, end_duty, ward);
    ward->plan = plan_new(&ward->wiring, geography);
    ward->pins = pins_new();
    ward->early = g_new0(Buffer, geography->n_ranks);
    assemble(ward, open_files(ward));
    engine->warden = &ward->seats.warden;
    return ward;
}

void ward_free(Ward *ward)
{
    clerk_clear(&ward->clerk);
    round_clear(&ward->round);
    shipping_clear(&ward->shipping);
    conductor_clear(&ward->conductor);
    council_clear(&ward->council);
    for (uint32_t rank = 0; rank < ward->geography->n_ranks; rank++)
        buffer_clear(&ward->early[rank]);
    g_free(ward->early);
    g_free(ward->syncing.deposits);
    g_ptr_array_unref(ward->pins);
    minutes_clear(&ward->minutes);
    cellar_close(&ward->cellar);
    plan_free(ward->plan);
    crier_clear(&ward->crier);
    seats_clear(&ward->seats);
    relay_clear(&ward->relay);
    mail_clear(&ward->mail);
    wiring_clear(&ward->wiring);
    geography_free(ward->geography);
    waker_clear(&ward->waker);
    pthread_mutex_destroy(&ward->lock);
    g_free(ward);
}
