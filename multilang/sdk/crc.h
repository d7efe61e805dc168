/* The CRC-32 of zlib, which libbora may not link. Any thread may call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t crc_of(const void *data, size_t size);
