// Says which entry of a tagged table has a key, for the neutral layout.
//
// There any entry may hold any key, so two keys never fight for an entry only because of their
// bits. This is a chained hash table from the keys to the entries. It starts as zeros.
#pragma once

#include "model/carver.h"

#include <stdint.h>

// A *link* is an entry's number plus 1, or 0 for none.
typedef struct {
    uint32_t key, next;
} KeyNode;

typedef struct {
    uint32_t *buckets; // by a key's top bits
    KeyNode *nodes;    // by link; the one for link 0 ends every chain
    unsigned bucket_shift;
} KeyIndex;

// `entries` is a power of two.
void key_index_init(KeyIndex *index, uint32_t entries, Carver *carver);

// The entry loses its old key, if it had one. No other entry may have the new one.
void key_index_assign(const KeyIndex *index, uint32_t entry, uint32_t key);

// Returns a link. Few chains are longer than one, so the host can predict the loop's branch whether
// or not the key is there.
static inline uint32_t key_index_find(const KeyIndex *index, uint32_t key) {
    uint32_t link = index->buckets[key >> index->bucket_shift];
    for (;;) {
        KeyNode node = index->nodes[link];
        uint32_t found = -(uint32_t)(node.key == key);
        if (__builtin_expect(!(node.next & ~found), 1)) return link & found;
        link = node.next;
    }
}
