// The look-up of a KeyIndex, for NAME.simd.c files.
#pragma once

#include "model/branch/key_index.h"
#include "model/vectors/lanes.h"

typedef struct {
    uint32_t matches; // 0 if no entry has the key
    uint32_t entry;
} FoundKey;

ALWAYS_INLINE void key_index_prefetch(const KeyIndex *index, uint32_t key) {
    __builtin_prefetch(&index->buckets[key >> index->bucket_shift]);
}

// Nearly every search ends in the first bucket, so the host can predict the loop's branch whether
// or not the key is there.
ALWAYS_INLINE FoundKey key_index_find(const KeyIndex *index, uint32_t key) {
    _Static_assert(KEYS_IN_BUCKET == 4, "one comparison takes them all");
    const uint32_t first = key >> index->bucket_shift;
    for (uint32_t number = first;; number = (number + 1) & index->bucket_mask) {
        const KeyBucket *bucket = &index->buckets[number];
        const uint32_t matches = four_words_equal(bucket->keys, key | KEY_IS_STORED);
        const unsigned place = (unsigned)__builtin_ctz(matches | 1U << (KEYS_IN_BUCKET - 1));
        if (!UNLIKELY(bucket->passed) || matches ||
            ((number - first) & index->bucket_mask) == index->bucket_mask / KEYS_IN_BUCKET)
            return (FoundKey){matches, bucket->entries[place]};
    }
}
