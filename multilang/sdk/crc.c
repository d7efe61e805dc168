#include "sdk/crc.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL 0xEDB88320
#define STRIDE 16

/* [n][byte] is what that byte adds when n more follow it, so a stride's bytes need not wait for each other.
 */
static uint32_t terms[STRIDE][256];

static void make_terms(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t term = byte;
        for (int bit = 0; bit < 8 * STRIDE; bit++) {
            term = term >> 1 ^ ((term & 1) != 0 ? POLYNOMIAL : 0);
            terms[bit / 8][byte] = term;
        }
    }
}

/* Of eight bytes, little-endian, after which `n_later` follow. */
static inline uint32_t term_of_word(uint64_t word, int n_later)
{
    uint32_t sum = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        sum ^= terms[n_later + 7 - i][word >> 8 * i & 0xFF];
    return sum;
}

uint32_t crc_of(const void *data, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_terms);
    const uint8_t *bytes = data;
    uint32_t crc = UINT32_MAX;
    for (uint64_t words[2]; size >= STRIDE; size -= STRIDE, bytes += STRIDE) {
        memcpy(words, bytes, STRIDE);
        crc = term_of_word(words[1], 0) ^ term_of_word(words[0] ^ crc, 8);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ terms[0][(crc ^ bytes[i]) & 0xFF];
    return ~crc;
}
