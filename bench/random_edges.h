/* The graph of the timely suite. peers/timely and logical_time.py draw the same. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t from;
    uint32_t to;
} Edge;

static inline Edge edge_at(uint64_t index, uint64_t n_nodes)
{
    uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (Edge){(uint32_t)((bits >> 32) * n_nodes >> 32), (uint32_t)((bits & UINT32_MAX) * n_nodes >> 32)};
}
