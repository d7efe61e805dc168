#include "sdk/crc.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#define POLYNOMIAL 0xEDB88320
#define STRIDE 16

/* [n][byte] is what that byte adds when n more follow it, so a stride's bytes need not wait for each other.
 */
static uint32_t terms[STRIDE][256];
static pthread_once_t once = PTHREAD_ONCE_INIT;

/* Remainders have their lowest power in the top bit. */
static uint32_t times_x(uint32_t term)
{
    return term >> 1 ^ ((term & 1) != 0 ? POLYNOMIAL : 0);
}

static void make_terms(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t term = byte;
        for (int bit = 0; bit < 8 * STRIDE; bit++) {
            terms[bit / 8][byte] = term = times_x(term);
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

static uint32_t extend(uint32_t crc, const uint8_t *bytes, size_t size)
{
    for (uint64_t words[2]; size >= STRIDE; size -= STRIDE, bytes += STRIDE) {
        memcpy(words, bytes, STRIDE);
        crc = term_of_word(words[1], 0) ^ term_of_word(words[0] ^ crc, 8);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ terms[0][(crc ^ bytes[i]) & 0xFF];
    return crc;
}

#ifdef __x86_64__

#define LANES 4
#define BLOCK (LANES * sizeof(__m128i))

static bool can_multiply;
static __m128i factors; /* that move each half of a lane one block on */

static int64_t factor_for(size_t power)
{
    uint32_t term = 1U << 31;
    while (power-- > 0)
        term = times_x(term);
    return (int64_t)term << 1;
}

static void prepare(void)
{
    unsigned unused, features = 0;
    can_multiply = __get_cpuid(1, &unused, &unused, &features, &unused) && (features & bit_PCLMUL) != 0;
    factors = _mm_set_epi64x(factor_for(8 * BLOCK - 32), factor_for(8 * BLOCK + 32));
    make_terms();
}

/* Carry-less multiplication adds each block into the next, until one is left that has the remainder of all.
 */
__attribute__((target("pclmul"))) static uint32_t fold(uint32_t crc, const uint8_t *bytes, size_t n_blocks)
{
    __m128i lanes[LANES], next[LANES];
    memcpy(lanes, bytes, BLOCK);
    lanes[0] ^= _mm_cvtsi32_si128((int)crc);
    for (size_t block = 1; block < n_blocks; block++) {
        memcpy(next, bytes + block * BLOCK, BLOCK);
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++)
            lanes[i] = next[i] ^ _mm_clmulepi64_si128(lanes[i], factors, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], factors, 0x11);
    }
    return extend(0, (const uint8_t *)lanes, BLOCK);
}

uint32_t crc_of(const void *data, size_t size)
{
    pthread_once(&once, prepare);
    size_t folded = can_multiply ? size - size % BLOCK : 0;
    uint32_t crc = folded > 0 ? fold(UINT32_MAX, data, folded / BLOCK) : UINT32_MAX;
    return ~extend(crc, (const uint8_t *)data + folded, size - folded);
}

#else

uint32_t crc_of(const void *data, size_t size)
{
    pthread_once(&once, make_terms);
    return ~extend(UINT32_MAX, data, size);
}

#endif
