// Chooses what to compile, and links it. A block is compiled once it has run HOT_RUNS times, and
// with it the blocks of the records that follow, so the usual path is straight code.
#include "model/compiled_front.h"

#include "base/pages.h"
#include "model/x86_64/front_code.h"

#include <sys/mman.h>

enum {
    HOT_RUNS = 24,
    NOT_COMPILABLE = HOT_RUNS + 1, // any larger state is the offset of the block's body
    MAX_TRACE_BLOCKS = 64,
    // The limit is checked again once this many words or touches have been taken.
    CHECK_WORDS = 32,
    CHECK_TOUCHES = 256,
    OVERRUN_WORDS = CHECK_WORDS + 2 * RECORD_MAX_WORDS,
    MAX_WORD_TOUCHES = BLOCK_MAX_ACCESSES + 2 * (BLOCK_MAX_BYTES / CPU_MIN_LINE_BYTES + 2),
    ID_TABLE_BYTES = (RECORD_MAX_BLOCK_ID + 1) * sizeof(uint32_t),
    FRAME_BYTES = 4096,
};
_Static_assert((int)OVERRUN_WORDS < BATCH_SPARE_BLOCKS, "a batch that is not full has room");

// One mapping holds the hot code, the rare code, the frame, the cells and the tables by block id,
// so that all are within reach of 32-bit displacements.
struct CompiledFront {
    FrontCode code;
    size_t area_bytes, size_bytes;
    uint32_t *entries, *states;
    // The last run's unlinked branch, while the record that it met is still next.
    Branch unlinked;
    const uint64_t *unlinked_record;
};

static void start_empty(CompiledFront *front) {
    FrontCode *code = &front->code;
    code->hot = code->memory;
    code->rare = code->memory + front->area_bytes;
    g_hash_table_remove_all(code->cell_numbers);
    if (code->core->has_memory) first_level_set_cells(&code->core->first, code->cells);
    front_code_begin(code);
    front->unlinked_record = NULL;
}

CompiledFront *compiled_front_new(Core *core) {
    enum { MOST_AREA_BYTES = 256 << 20 };
    if (!__builtin_cpu_supports("bmi")) return NULL;
    CompiledFront *front = g_new0(CompiledFront, 1);
    size_t area_bytes = CLAMP(core->settings.code_bytes / 2, 4 * FRONT_STEP_BYTES, MOST_AREA_BYTES);
    front->area_bytes = area_bytes -= area_bytes % FRAME_BYTES;
    size_t cell_bytes = area_bytes / 4; // a use of a cell is over 16 bytes of code
    front->size_bytes = 2 * area_bytes + FRAME_BYTES + cell_bytes + 2 * (size_t)ID_TABLE_BYTES;
    uint8_t *memory = pages_new(front->size_bytes), *data = memory + 2 * area_bytes;
    front->entries = (uint32_t *)(data + FRAME_BYTES + cell_bytes);
    front->states = front->entries + RECORD_MAX_BLOCK_ID + 1;
    front->code = (FrontCode){
        .core = core,
        .frame = (FrontFrame *)data,
        .entries = front->entries,
        .cells = (uint32_t *)(data + FRAME_BYTES),
        .cell_numbers = g_hash_table_new(NULL, NULL),
        .memory = memory,
    };
    if (mprotect(memory, 2 * area_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        compiled_front_free(front);
        return NULL;
    }
    pages_want_huge(memory, area_bytes);
    pages_want_huge(memory + area_bytes, area_bytes);
    start_empty(front);
    return front;
}

void compiled_front_free(CompiledFront *front) {
    if (!front) return;
    g_hash_table_unref(front->code.cell_numbers);
    pages_free(front->code.memory, front->size_bytes);
    g_free(front);
}

static uint32_t next_offset(const CompiledFront *front) {
    return (uint32_t)(front->code.hot - front->code.memory);
}

static bool has_room(const CompiledFront *front) {
    const FrontCode *code = &front->code;
    size_t most_bytes = front->area_bytes - 2 * (size_t)FRONT_STEP_BYTES;
    return next_offset(front) <= most_bytes &&
           (size_t)(code->rare - code->memory) <= front->area_bytes + most_bytes;
}

static void flush(CompiledFront *front) {
    madvise(front->code.frame, front->size_bytes - 2 * front->area_bytes, MADV_DONTNEED);
    start_empty(front);
}

// A record whose header has been read once, and checked.
typedef struct {
    const uint64_t *words;
    uint32_t header;
    const Block *block; // NULL if it is not a compilable block's
} Record;

static Record record_at(CompiledFront *front, BlockIds ids, const uint64_t *words) {
    const BlockTable *table = front->code.core->settings.blocks;
    uint64_t header = *(const volatile uint64_t *)words;
    const Block *block = block_of_header(table, ids, header);
    if (block && !block_detail(block)->is_regular) {
        front->states[record_block_id(header)] = NOT_COMPILABLE;
        block = NULL;
    }
    return (Record){words, (uint32_t)header, block};
}

// Writes what follows an edge to the record's block.
static void compile_from(CompiledFront *front, BlockIds ids, Record record, const uint64_t *end) {
    FrontCode *code = &front->code;
    unsigned words = 0, touches = 0;
    for (unsigned count = 1; front->states[record_block_id(record.header)] < NOT_COMPILABLE;
         count++) {
        const Block *block = record.block;
        front->states[record_block_id(record.header)] = next_offset(front);
        touches += front_code_body(code, block, record.words);
        words += record_words(record.header);
        const uint64_t *next = record.words + record_words(record.header);
        bool goes_on =
            count < MAX_TRACE_BLOCKS && end - next >= RECORD_MAX_WORDS && has_room(front);
        record = goes_on ? record_at(front, ids, next) : (Record){0};
        if (!record.block) {
            front_code_open_end(code, block);
            return;
        }
        if (words >= CHECK_WORDS || touches >= CHECK_TOUCHES ||
            front->states[record_block_id(record.header)] > NOT_COMPILABLE) {
            front_code_check_limit(code);
            words = touches = 0;
        }
        front_code_edge(code, &(Branch){.block = block->number}, record.header, record.block);
    }
    front_code_jump(code, front->states[record_block_id(record.header)]);
}

// Past these, a table is quicker than more comparisons.
static unsigned most_edges(const Block *block) {
    return block->branch == BRANCH_INDIRECT_JUMP ? 1 : 2;
}

// Returns the offset of an edge to the record's block, or 0 if it has none.
static uint32_t edge_to(CompiledFront *front, BlockIds ids, const uint64_t *start,
                        const uint64_t *end) {
    FrontCode *code = &front->code;
    Record record = record_at(front, ids, start);
    if (!record.block) return 0;
    if (!has_room(front)) flush(front);
    const Branch *from = front->unlinked_record == start ? &front->unlinked : NULL;
    if (from) {
        front_code_link(code, *from);
        front_code_check_limit(code);
        if (from->edges == most_edges(code->core->settings.blocks->blocks[from->block])) {
            front_code_dispatch(code);
            from = NULL;
        }
    }
    uint32_t edge = next_offset(front), *entry = &front->entries[record_block_id(record.header)];
    if (!from && *entry) return *entry;
    if (!from) *entry = edge;
    front_code_edge(code, from, record.header, record.block);
    compile_from(front, ids, record, end);
    return edge;
}

static uint32_t find_edge(CompiledFront *front, BlockIds ids, const uint64_t *start,
                          const uint64_t *end) {
    uint64_t id = record_block_id(*(const volatile uint64_t *)start);
    if (id > ids.count || front->states[id] == NOT_COMPILABLE) return 0;
    if (front->states[id] < HOT_RUNS) {
        front->states[id]++;
        return 0;
    }
    if (front->entries[id] && front->unlinked_record != start) return front->entries[id];
    return edge_to(front, ids, start, end);
}

const uint64_t *compiled_front_run(CompiledFront *front, BlockIds ids, const uint64_t *start,
                                   const uint64_t *end, Batch *batch) {
    FrontCode *code = &front->code;
    // A record has at least one word, so this also keeps the batch from overflowing.
    size_t words = MIN((size_t)(end - start), BATCH_MAX_BLOCKS - batch->block_count);
    uint32_t edge = words > OVERRUN_WORDS ? find_edge(front, ids, start, end) : 0;
    front->unlinked_record = NULL;
    if (!edge) return start;
    if (code->core->has_memory)
        words = MIN(words, first_level_touch_budget(&code->core->first) / MAX_WORD_TOUCHES);
    FrontFrame *frame = code->frame;
    *frame = (FrontFrame){
        .record = start,
        .limit = start + words - OVERRUN_WORDS,
        .block = batch->blocks + batch->block_count,
        .return_slot = batch->return_slots + batch->return_slot_count,
        .id_count = ids.count,
    };
    code->enter(code->memory + edge);
    batch->block_count = (uint32_t)(frame->block - batch->blocks);
    batch->return_slot_count = (uint32_t)(frame->return_slot - batch->return_slots);
    if (frame->exit_stub) {
        front->unlinked = front_code_branch_at(frame->exit_stub);
        front->unlinked_record = frame->record;
    }
    return frame->record;
}
