// Chooses what to compile, and links it. A block is compiled once it has run HOT_RUNS times, and
// with it the blocks of the records that follow. So the path that the thread usually takes becomes
// straight code.
#include "model/jit/jit.h"

#include "base/address_space.h"
#include "base/debug.h"
#include "base/pages.h"
#include "model/jit/block_fetches.h"
#include "model/timing/window_chooser.h"

#include <inttypes.h>
#include <sys/mman.h>

// A block's *state* is how often it has run, up to HOT_RUNS. Any state above NOT_COMPILABLE is the
// offset of its body: the shared routines come first, so no body has a lower one.
enum { HOT_RUNS = COLD_RUNS, NOT_COMPILABLE = HOT_RUNS + 1 };

enum {
    // The most that are compiled in one go. The further on a record is, the less likely it is hot.
    MAX_CHAIN_BLOCKS = 64,

    // The code checks the limit again once it has taken this many words or accesses.
    CHECK_WORDS = 32,
    CHECK_ACCESSES = 256,
    // How far past the limit it can read: a block that passes CHECK_WORDS, and the next record.
    OVERRUN_WORDS = CHECK_WORDS + 2 * RECORD_MAX_WORDS,
    // Of data, lines and pages. A record of one word can have that many.
    MAX_BLOCK_ACCESSES = BLOCK_MAX_ACCESSES + 2 * JIT_MAX_FETCHES,

    ID_TABLE_BYTES = (RECORD_MAX_BLOCK_ID + 1) * sizeof(uint32_t),
    PAGE_BYTES = 4096,
    MAX_AREA_BYTES = 256 << 20, // so that the whole mapping is within reach of 32 bits
};
_Static_assert((int)OVERRUN_WORDS < BATCH_SPARE_BLOCKS &&
                   2 * (CHECK_ACCESSES + 2 * MAX_BLOCK_ACCESSES) < BATCH_SPARE_MISSES,
               "a batch that is not full has room for all that comes before the next check");

// Its mapping is:  hot area | rare area | frame | cells | entries | states
struct Jit {
    JitTarget target;
    JitMemory memory;
    size_t size_bytes;
    uint32_t *states; // by block id
    CodeWriter *writer;
    JitStatistics *statistics;
    // The exit by which the last run left, and the record that it met there. That is NULL once any
    // other code has taken a record.
    JitExit exit;
    const uint64_t *exit_record;
};

// The format's arguments are evaluated only if the topic is on.
#define log_code(jit, ...)                                                                         \
    (debug_is_on(DEBUG_COMPILED_CODE)                                                              \
         ? (debug_print(DEBUG_COMPILED_CODE, __VA_ARGS__), code_writer_log((jit)->writer))         \
         : (void)0)

static void start_empty(Jit *jit) {
    code_writer_restart(jit->writer);
    g_assert(code_writer_offset(jit->writer) > NOT_COMPILABLE);
    jit->exit_record = NULL;
    log_code(jit, "the shared routines");
}

void jit_attach(Jit *jit, const JitTarget *target, JitStatistics *statistics) {
    jit->target = *target;
    jit->statistics = statistics;
    jit->exit_record = NULL;
    first_level_set_cells(target->first, jit->memory.cells);
}

void jit_detach(Jit *jit) {
    first_level_set_cells(jit->target.first, NULL);
    jit->target.first = NULL;
}

Jit *jit_new(const JitTarget *target, size_t code_bytes, JitStatistics *statistics) {
    if (!code_writer_is_supported()) return NULL;
    size_t area_bytes = CLAMP(code_bytes / 2, 4 * JIT_STEP_BYTES, MAX_AREA_BYTES);
    area_bytes -= area_bytes % PAGE_BYTES;
    size_t cell_count = area_bytes / JIT_CELL_USE_BYTES;
    size_t size_bytes =
        2 * area_bytes + PAGE_BYTES + cell_count * sizeof(uint32_t) + 2 * (size_t)ID_TABLE_BYTES;
    if (!address_space_can_spare(size_bytes)) return NULL;
    uint8_t *code = pages_new(size_bytes), *data = code + 2 * area_bytes;
    // A security policy may forbid code that can be written.
    if (mprotect(code, 2 * area_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        pages_free(code, size_bytes);
        return NULL;
    }
    pages_want_huge(code, area_bytes);
    pages_want_huge(code + area_bytes, area_bytes);
    uint32_t *cells = (uint32_t *)(data + PAGE_BYTES), *entries = cells + cell_count;
    Jit *jit = g_new(Jit, 1);
    *jit = (Jit){
        .memory = {code, area_bytes, (JitFrame *)data, cells, cell_count, entries},
        .size_bytes = size_bytes,
        .states = entries + RECORD_MAX_BLOCK_ID + 1,
    };
    jit->writer = code_writer_new(&jit->target, &jit->memory);
    jit_attach(jit, target, statistics);
    start_empty(jit);
    return jit;
}

void jit_free(Jit *jit) {
    if (!jit) return;
    code_writer_free(jit->writer);
    pages_free(jit->memory.code, jit->size_bytes);
    g_free(jit);
}

// For one more block, and for whatever then ends the chain.
static bool has_room(const Jit *jit) {
    return code_writer_room_bytes(jit->writer) >= 2 * (size_t)JIT_STEP_BYTES;
}

// All that follows the code becomes zeros again, so every block must get hot anew.
static void flush(Jit *jit) {
    first_level_set_cells(jit->target.first, jit->memory.cells);
    madvise(jit->memory.frame, jit->size_bytes - 2 * jit->memory.area_bytes, MADV_DONTNEED);
    jit->statistics->flushes++;
    start_empty(jit);
}

// The program can change its trace at any time, so a header is read once, and then checked.
typedef struct {
    const uint64_t *words;
    uint32_t header;
    const Block *block; // NULL if it is not the record of a block that can be compiled
} CheckedRecord;

static CheckedRecord record_at(Jit *jit, BlockIds ids, const uint64_t *words) {
    uint64_t header = *(const volatile uint64_t *)words;
    const Block *block = block_of_header(jit->target.blocks, ids, header);
    if (block &&
        (!block_detail(block)->is_regular || block_has_too_many_fetches(&jit->target, block))) {
        jit->states[record_block_id(header)] = NOT_COMPILABLE;
        block = NULL;
    }
    // Compiled code looks for no page faults of its fetches, so the interpreter must go first.
    if (block && !kernel_share_has_code(&jit->target.first->kernel, block)) block = NULL;
    return (CheckedRecord){words, (uint32_t)header, block};
}

static uint32_t *state_of(const Jit *jit, CheckedRecord record) {
    return &jit->states[record_block_id(record.header)];
}

static bool has_body(const Jit *jit, CheckedRecord record) {
    return *state_of(jit, record) > NOT_COMPILABLE;
}

// Writes what follows an edge to the record's block: the bodies of the records from there on, until
// one has a body already.
static void compile_chain(Jit *jit, BlockIds ids, CheckedRecord record, const uint64_t *end) {
    CodeWriter *writer = jit->writer;
    unsigned words = 0, accesses = 0; // since the limit was checked
    for (unsigned count = 1; !has_body(jit, record); count++) {
        const Block *block = record.block;
        *state_of(jit, record) = code_writer_offset(writer);
        accesses += code_writer_body(writer, block, record.words);
        words += record_words(record.header);
        jit->statistics->blocks_compiled++;
        log_code(jit, "block %u at 0x%" PRIx64 ", and the edge to it", block->number,
                 block->address);

        const uint64_t *next = record.words + record_words(record.header);
        bool goes_on = count < MAX_CHAIN_BLOCKS && end - next >= RECORD_MAX_WORDS && has_room(jit);
        record = goes_on ? record_at(jit, ids, next) : (CheckedRecord){0};
        if (!record.block) {
            code_writer_open_end(writer, block);
            log_code(jit, "an open end");
            return;
        }
        // Every loop has a jump to an earlier body, and so has a check.
        if (words >= CHECK_WORDS || accesses >= CHECK_ACCESSES || has_body(jit, record)) {
            code_writer_check_limit(writer);
            words = accesses = 0;
        }
        code_writer_edge(writer, &(JitExit){.block = block->number}, record.header, record.block);
    }
    code_writer_jump(writer, *state_of(jit, record));
    log_code(jit, "an edge to block %u", record.block->number);
}

// After this many edges have been tried, the table of entries is quicker than more comparisons.
static unsigned most_edges(const Block *block) {
    return block->branch == BRANCH_INDIRECT_JUMP ? 1 : 2;
}

// Links the last run's exit to new code. Returns the exit if that code is to go on with an edge, or
// NULL if it goes through the table of entries.
static const JitExit *link_exit(Jit *jit) {
    code_writer_link(jit->writer, jit->exit);
    code_writer_check_limit(jit->writer);
    if (jit->exit.edges < most_edges(jit->target.blocks->blocks[jit->exit.block]))
        return &jit->exit;
    code_writer_dispatch(jit->writer);
    return NULL;
}

// Returns the offset of an edge to the record's block, which it writes if it must.
static uint32_t write_edge(Jit *jit, BlockIds ids, CheckedRecord record, const uint64_t *end) {
    const JitExit *from = jit->exit_record == record.words ? link_exit(jit) : NULL;
    uint32_t edge = code_writer_offset(jit->writer);
    uint32_t *entry = &jit->memory.entries[record_block_id(record.header)];
    if (!from && *entry) return *entry;
    if (!from) *entry = edge;
    code_writer_edge(jit->writer, from, record.header, record.block);
    compile_chain(jit, ids, record, end);
    return edge;
}

// Returns the offset of an edge to the block of the record at `start`, or 0 if it is to have none.
static uint32_t find_edge(Jit *jit, BlockIds ids, const uint64_t *start, const uint64_t *end) {
    uint64_t id = record_block_id(*(const volatile uint64_t *)start);
    if (id > ids.count || jit->states[id] == NOT_COMPILABLE) return 0;
    if (jit->states[id] < HOT_RUNS) {
        jit->states[id]++;
        return 0;
    }
    if (jit->memory.entries[id] && jit->exit_record != start) return jit->memory.entries[id];

    CheckedRecord record = record_at(jit, ids, start);
    if (!record.block) return 0;
    if (!has_room(jit)) flush(jit);
    uint32_t before = code_writer_offset(jit->writer), edge = write_edge(jit, ids, record, end);
    jit->statistics->bytes_compiled += code_writer_offset(jit->writer) - before;
    return edge;
}

const uint64_t *jit_take_records(Jit *jit, BlockIds ids, const uint64_t *start, const uint64_t *end,
                                 Batch *batch) {
    FirstLevel *first = jit->target.first;
    // A record has at least one word, so this also keeps the batch from overflowing.
    size_t words = MIN((size_t)(end - start), BATCH_MAX_BLOCKS - batch->block_count);
    uint32_t edge = words > OVERRUN_WORDS ? find_edge(jit, ids, start, end) : 0;
    jit->exit_record = NULL;
    if (!edge) return start;
    first_level_begin(first, batch);
    if (first_level_is_used(first))
        words = MIN(words, first_level_tick_budget(first) / MAX_BLOCK_ACCESSES);
    g_assert(words > OVERRUN_WORDS);
    JitFrame *frame = jit->memory.frame;
    *frame = (JitFrame){
        .first = first,
        .record = start,
        .limit = start + words - OVERRUN_WORDS,
        .block = batch->blocks + batch->block_count,
        .return_slot = batch->return_slots + batch->return_slot_count,
        .id_count = ids.count,
    };
    code_writer_run(jit->writer, edge);
    batch->block_count = (uint32_t)(frame->block - batch->blocks);
    batch->return_slot_count = (uint32_t)(frame->return_slot - batch->return_slots);
    g_assert(frame->record <= end && batch->block_count <= BATCH_MAX_BLOCKS);
    if (code_writer_exit_taken(frame, &jit->exit)) jit->exit_record = frame->record;
    return frame->record;
}
