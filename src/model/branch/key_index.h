// Says which entry of a tagged table has a key, for the neutral layout.
//
// There any entry may hold any key, so two keys never fight for an entry only because of their
// bits. This is a hash table from the keys to the entries, whose buckets one comparison of vectors
// searches. A key whose bucket is full goes on to the next. It starts as zeros.
#pragma once

#include "model/carver.h"

#include <stdint.h>

enum { KEYS_IN_BUCKET = 4 };

// A bucket is chosen by a key's top bits, and there are too few keys to push one more than a
// quarter of the way round the table. So the top bit says nothing more, and is set in every stored
// key to tell it from an empty place.
#define KEY_IS_STORED (UINT32_C(1) << 31)

typedef struct {
    _Alignas(HOST_LINE_BYTES / 2) uint32_t keys[KEYS_IN_BUCKET];
    uint16_t entries[KEYS_IN_BUCKET];
    uint32_t passed; // how many keys have gone on from here, as it was full
} KeyBucket;

// Where an entry's key is.
typedef struct {
    uint32_t key;
    uint32_t place; // among those of all buckets, plus 1; or 0 if the entry has no key
} KeyOfEntry;

typedef struct {
    KeyBucket *buckets; // as many as there are entries, so that few are full
    KeyOfEntry *keys;   // by entry
    uint32_t bucket_mask;
    unsigned bucket_shift;
} KeyIndex;

// `entries` is a power of two, and at most 65,536.
void key_index_init(KeyIndex *index, uint32_t entries, Carver *carver);

// The entry loses its old key, if it had one. No other entry may have the new one.
void key_index_assign(const KeyIndex *index, uint32_t entry, uint32_t key);
