#include "model/cache/set_table.h"

#include "model/vectors/form.h"

#include <string.h>

void set_table_init(SetTable *table, CpuTable shape, unsigned number_bits, Carver *carver) {
    if (!shape.entries) return;
    const uint32_t sets = shape.entries / shape.ways;
    const size_t word_count = 2 * (size_t)shape.entries;
    *table = (SetTable){
        // A search reads whole vectors, and so past the last set.
        .words = carve(carver, word_count + 2 * (size_t)VECTOR_MAX_LANES, sizeof *table->words),
        .ways = shape.ways,
        .sets = sets,
        .tag_shift = 31 - (unsigned)__builtin_clz(sets),
        .sets_are_power_of_two = !(sets & (sets - 1)),
    };
    const bool tags_fit = number_bits <= 31 + table->tag_shift; // with a sign bit for huge pages
    if (!tags_fit) table->high_words = carve(carver, word_count, sizeof *table->high_words);
}

void set_table_rewind(SetTable *table) {
    uint32_t old[CPU_MAX_WAYS];
    for (size_t set = 0; set < table->sets; set++) {
        uint32_t *times = set_table_time(table, set * 2 * table->ways);
        memcpy(old, times, table->ways * sizeof *old);
        for (uint32_t way = 0; way < table->ways; way++) {
            if (!old[way]) continue;
            uint32_t rank = 0;
            for (uint32_t other = 0; other < table->ways; other++) rank += old[other] <= old[way];
            times[way] = rank * SET_TABLE_TIME_STEP | (old[way] & SET_TABLE_NOTE_MASK);
        }
    }
    table->now = table->ways * SET_TABLE_TIME_STEP;
}

size_t set_table_find(const SetTable *table, SetKey key) {
    for (size_t way = key.set; way < key.set + table->ways; way++)
        if (table->words[way] == (uint32_t)key.tag &&
            (!table->high_words || table->high_words[way] == key.tag >> 32))
            return way;
    return NOT_IN_SET;
}

void set_table_remove(const SetTable *table, SetKey key) {
    const size_t way = set_table_find(table, key);
    if (way == NOT_IN_SET) return;
    table->words[way] = *set_table_time(table, way) = 0;
    if (table->high_words) table->high_words[way] = 0;
}

void set_table_remove_all(const SetTable *table) {
    const size_t size_bytes = 2 * (size_t)table->sets * table->ways * sizeof *table->words;
    memset(table->words, 0, size_bytes);
    if (table->high_words) memset(table->high_words, 0, size_bytes);
}
