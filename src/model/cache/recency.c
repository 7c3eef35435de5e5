#include "model/cache/recency.h"

#include <string.h>

void recency_init(Recency *table, CpuTable shape, unsigned number_bits, Carver *carver) {
    uint32_t sets = shape.entries / shape.ways;
    *table = (Recency){
        .ways = shape.ways,
        .sets = sets,
        .stride = shape.ways,
        .tag_shift = 31 - (unsigned)__builtin_clz(sets),
        .sets_are_power_of_two = !(sets & (sets - 1)),
    };
    bool tags_fit = number_bits <= 31 + table->tag_shift; // so that adding 1 cannot make one 0
    bool is_mostly_padding = shape.ways < RECENCY_LANES / 4;
    if (!tags_fit || is_mostly_padding) {
        table->wide_tags = carve(carver, shape.entries, sizeof *table->wide_tags);
        return;
    }
    table->stride = (shape.ways + RECENCY_LANES - 1) / RECENCY_LANES * RECENCY_LANES;
    table->tags = carve(carver, (size_t)sets * table->stride, sizeof *table->tags);
}

uint32_t recency_find(const Recency *table, uint64_t number) {
    const size_t set = recency_set(table, number);
    const uint64_t tag = recency_tag(table, number);
    uint32_t way = 0;
    if (table->tags)
        while (way < table->ways && table->tags[set + way] != (uint32_t)tag) way++;
    else
        while (way < table->ways && table->wide_tags[set + way] != tag) way++;
    return way;
}

void recency_remove(const Recency *table, uint64_t number) {
    const uint32_t way = recency_find(table, number);
    if (way == table->ways) return;
    const size_t tag_bytes = table->tags ? sizeof *table->tags : sizeof *table->wide_tags;
    char *tags = table->tags ? (char *)table->tags : (char *)table->wide_tags;
    char *removed = tags + (recency_set(table, number) + way) * tag_bytes;
    const size_t older_bytes = (table->ways - 1 - way) * tag_bytes;
    memmove(removed, removed + tag_bytes, older_bytes);
    memset(removed + older_bytes, 0, tag_bytes);
}

uint32_t recency_use_wide(const Recency *table, size_t set, uint64_t tag) {
    uint64_t *tags = table->wide_tags + set;
    size_t way = 0;
    while (way < table->ways - 1 && tags[way] != tag) way++;
    bool missed = tags[way] != tag;
    memmove(tags + 1, tags, way * sizeof *tags);
    tags[0] = tag;
    return (uint32_t)way + missed;
}
