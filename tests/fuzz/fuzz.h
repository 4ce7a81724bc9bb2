/* What the harnesses share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A copy of exactly this size, so that the sanitizer sees a read past its end. */
static uint8_t *copy_of(const uint8_t *bytes, size_t size) {
    return memcpy(malloc(size ? size : 1), bytes, size);
}

static uint64_t hash_of(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3u;
    return hash;
}

#endif
