/* Keeps the entry of a cycle shut while any worker's part of it is crowded. Its channels gate no sender, so
 * credit alone would not tell the entry of a slow bolt in another worker.
 *
 * The border's thread calls. */
#pragma once

#include "engine/engine.h"
#include "net/atlas.h"

/* What this worker and one peer have said of one cycle, on their present link. A peer has one for each. */
typedef struct {
    bool is_shared; /* the peer runs some of its tasks */
    bool told;
    bool heard;
} Crowding;

typedef struct {
    uint32_t cycle; /* from 0 */
    uint32_t is_crowded;
} CrowdingNews;

/* For the caller to forget, and then to g_free. */
Crowding *crowding_new(const Engine *engine, const Atlas *atlas, uint32_t rank);

/* The link has ended. */
void crowding_forget(Crowding *crowding, const Engine *engine);

/* Appends a CrowdingNews for each change that the peer has yet to be told, and counts it as told. */
void crowding_take_news(Crowding *crowding, const Engine *engine, Buffer *news);

/* Returns false if the news makes no sense. */
bool crowding_hear(Crowding *crowding, const Engine *engine, CrowdingNews news);
