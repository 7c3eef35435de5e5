#include "model/branch/key_index.h"

// More would make chains rarer still, but take more of the host's cache.
enum { BUCKETS_PER_ENTRY = 4 };

void key_index_init(KeyIndex *index, uint32_t entries, Carver *carver) {
    uint32_t bucket_count = BUCKETS_PER_ENTRY * entries;
    index->buckets = carve(carver, bucket_count, sizeof *index->buckets);
    index->nodes = carve(carver, entries + 1, sizeof *index->nodes);
    index->bucket_shift = 32 - (unsigned)__builtin_ctz(bucket_count);
}

void key_index_assign(const KeyIndex *index, uint32_t entry, uint32_t key) {
    const uint32_t link = entry + 1;
    KeyNode *node = &index->nodes[link];
    uint32_t *from = &index->buckets[node->key >> index->bucket_shift];
    while (*from && *from != link) from = &index->nodes[*from].next;
    if (*from) *from = node->next;

    uint32_t *bucket = &index->buckets[key >> index->bucket_shift];
    *node = (KeyNode){key, *bucket};
    *bucket = link;
}
