#include "model/cache/recency.h"

#include <string.h>

void recency_init(Recency *table, CpuTable shape, unsigned number_bits, Carver *carver) {
    if (!shape.entries) return;
    uint32_t sets = shape.entries / shape.ways;
    *table = (Recency){
        .ways = shape.ways,
        .sets = sets,
        .stride = shape.ways,
        .tag_shift = 31 - (unsigned)__builtin_clz(sets),
        .sets_are_power_of_two = !(sets & (sets - 1)),
    };
    bool tags_fit = number_bits <= 31 + table->tag_shift; // and leave a sign bit for huge pages
    bool is_mostly_padding = shape.ways < RECENCY_LANES / 4;
    if (!tags_fit || is_mostly_padding) {
        table->wide_tags = carve(carver, shape.entries, sizeof *table->wide_tags);
        return;
    }
    table->stride = (shape.ways + RECENCY_LANES - 1) / RECENCY_LANES * RECENCY_LANES;
    table->tags = carve(carver, (size_t)sets * table->stride, sizeof *table->tags);
}

void recency_add_notes(Recency *table, Carver *carver) {
    table->note_words = (table->ways + RECENCY_NOTES_PER_WORD - 1) / RECENCY_NOTES_PER_WORD;
    table->notes = carve(carver, (size_t)table->sets * table->note_words, sizeof *table->notes);
}

uint32_t recency_find(const Recency *table, uint64_t number, bool is_huge_page) {
    const size_t set = recency_set(table, number);
    const uint64_t tag = recency_tag(table, number, is_huge_page);
    uint32_t way = 0;
    if (table->tags)
        while (way < table->ways && table->tags[set + way] != (uint32_t)tag) way++;
    else
        while (way < table->ways && table->wide_tags[set + way] != tag) way++;
    return way;
}

// The notes past a set's last way are all 0.
static void remove_note(uint64_t *notes, uint32_t word_count, uint32_t way) {
    uint64_t kept = (UINT64_C(1) << way % RECENCY_NOTES_PER_WORD * RECENCY_NOTE_BITS) - 1;
    for (uint32_t i = way / RECENCY_NOTES_PER_WORD; i < word_count; i++, kept = 0) {
        uint64_t from_next = i + 1 < word_count ? notes[i + 1] << (64 - RECENCY_NOTE_BITS) : 0;
        notes[i] = (notes[i] & kept) | (notes[i] >> RECENCY_NOTE_BITS & ~kept) | from_next;
    }
}

void recency_remove(const Recency *table, uint64_t number, bool is_huge_page) {
    const uint32_t way = recency_find(table, number, is_huge_page);
    if (way == table->ways) return;
    const size_t tag_bytes = table->tags ? sizeof *table->tags : sizeof *table->wide_tags;
    char *tags = table->tags ? (char *)table->tags : (char *)table->wide_tags;
    char *removed = tags + (recency_set(table, number) + way) * tag_bytes;
    const size_t older_bytes = (table->ways - 1 - way) * tag_bytes;
    memmove(removed, removed + tag_bytes, older_bytes);
    memset(removed + older_bytes, 0, tag_bytes);
    if (table->notes) remove_note(recency_notes(table, number), table->note_words, way);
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

void recency_remove_all(const Recency *table) {
    const size_t count = (size_t)table->sets * table->stride;
    if (table->tags)
        memset(table->tags, 0, count * sizeof *table->tags);
    else
        memset(table->wide_tags, 0, count * sizeof *table->wide_tags);
}
