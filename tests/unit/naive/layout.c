// The parts of the neutral layout: the lottery, and where instructions lie.
#include "naive.h"

uint32_t naive_hash(uint64_t value) {
    uint32_t product = (uint32_t)(value * 0x9e3779b1);
    return product ^ product >> 15;
}

uint32_t naive_draw(uint32_t *draws, uint64_t count) {
    ++*draws;
    return (uint32_t)(naive_hash(naive_hash(*draws)) * count / (UINT64_C(1) << 32));
}

typedef struct {
    uint64_t address; // the key
    uint64_t line, offset;
} CodePlace;

static CodePlace *add_place(NaiveCore *core, CodePlace place) {
    CodePlace *copy = g_memdup2(&place, sizeof place);
    g_hash_table_insert(core->code_places, &copy->address, copy);
    return copy;
}

uint64_t naive_neutral_line(NaiveCore *core, uint64_t address, unsigned size_bytes,
                            bool can_run_on) {
    const uint64_t line_bytes = core->model.line_bytes, end = address + size_bytes;
    CodePlace *place = g_hash_table_lookup(core->code_places, &address);
    if (!place) {
        place = add_place(core, (CodePlace){address, .line = core->code_line_count++});
    } else if (place->offset >= line_bytes) {
        place->line = core->code_line_count++;
        place->offset -= line_bytes;
    }
    if (can_run_on && !g_hash_table_contains(core->code_places, &end))
        add_place(core,
                  (CodePlace){end, .line = place->line, .offset = place->offset + size_bytes});
    return 0x7ff000000000 + place->line * line_bytes;
}
