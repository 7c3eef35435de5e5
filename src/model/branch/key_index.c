#include "model/branch/key_index.h"

#include <glib.h>

void key_index_init(KeyIndex *index, uint32_t entries, Carver *carver) {
    g_assert(entries <= UINT16_MAX + 1);
    index->buckets = carve(carver, entries, sizeof *index->buckets);
    index->keys = carve(carver, entries, sizeof *index->keys);
    index->bucket_mask = entries - 1;
    index->bucket_shift = 32 - (unsigned)__builtin_ctz(entries);
}

static void remove_key(const KeyIndex *index, KeyOfEntry old) {
    const uint32_t holder = (old.place - 1) / KEYS_IN_BUCKET;
    index->buckets[holder].keys[(old.place - 1) % KEYS_IN_BUCKET] = 0;
    for (uint32_t number = old.key >> index->bucket_shift; number != holder;
         number = (number + 1) & index->bucket_mask)
        index->buckets[number].passed--;
}

void key_index_assign(const KeyIndex *index, uint32_t entry, uint32_t key) {
    if (index->keys[entry].place) remove_key(index, index->keys[entry]);
    for (uint32_t number = key >> index->bucket_shift;;
         number = (number + 1) & index->bucket_mask) {
        KeyBucket *bucket = &index->buckets[number];
        unsigned empty = 0;
        for (unsigned place = 0; place < KEYS_IN_BUCKET; place++)
            empty |= (unsigned)!bucket->keys[place] << place;
        if (!empty) {
            bucket->passed++;
            continue;
        }
        const unsigned place = (unsigned)__builtin_ctz(empty);
        bucket->keys[place] = key | KEY_IS_STORED;
        bucket->entries[place] = (uint16_t)entry;
        index->keys[entry] = (KeyOfEntry){key, number * KEYS_IN_BUCKET + place + 1};
        return;
    }
}
