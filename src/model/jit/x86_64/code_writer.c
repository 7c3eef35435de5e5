#include "model/jit/code_writer.h"

#include "base/debug.h"
#include "isa/disassembler.h"
#include "isa/x86_64/assembler.h"
#include "model/jit/block_fetches.h"

// What the code keeps in registers. rax, rcx, r8 and r9 are scratch.
#define RECORD RSI
#define LIMIT R14
#define NEXT_BLOCK RDI
#define NEXT_RETURN_SLOT R15
#define NOW RDX // the first level's clock
// These are constants.
#define TIMES RBX
#define INDEXED_WAYS RBP
#define LINE_STARTS R12
#define STORE_STARTS R10 // which a call of a C function loses
#define INDEX_FIELD R13  // what bextr needs to take a line's index out of an address
// A look-up routine takes its arguments in these.
#define ACCESS_ARGUMENT RAX
#define INSTRUCTION_ARGUMENT RCX // in the low byte
#define CELL_ARGUMENT R8

// Those of them that a C function must preserve.
static const Register preserved[] = {RBX, RBP, R12, R13, R14, R15};

struct CodeWriter {
    const JitTarget *target;
    JitMemory memory;
    Assembler hot, rare;
    GHashTable *cell_numbers; // by cell_key()
    unsigned bound_words;     // of the block whose body is being written, a bit for each
    // The shared routines.
    const uint8_t *leave, *leave_by_exit, *look_up_data, *look_up_code_line, *look_up_code_page;
    const uint8_t *look_up_non_temporal_store, *look_up_prefetch;
    void (*enter)(const uint8_t *edge);
    const uint8_t *logged_hot, *logged_rare; // how far code_writer_log() has got
};

bool code_writer_is_supported(void) {
    return __builtin_cpu_supports("bmi");
}

CodeWriter *code_writer_new(const JitTarget *target, const JitMemory *memory) {
    CodeWriter *writer = g_new(CodeWriter, 1);
    *writer = (CodeWriter){
        .target = target, .memory = *memory, .cell_numbers = g_hash_table_new(NULL, NULL)};
    return writer;
}

void code_writer_free(CodeWriter *writer) {
    g_hash_table_unref(writer->cell_numbers);
    g_free(writer);
}

uint32_t code_writer_offset(const CodeWriter *writer) {
    return (uint32_t)(writer->hot.at - writer->memory.code);
}

size_t code_writer_room_bytes(const CodeWriter *writer) {
    return MIN(asm_room_bytes(&writer->hot), asm_room_bytes(&writer->rare));
}

static uint32_t line_bytes_of(const CodeWriter *writer) {
    return writer->target->blocks->model.line_bytes;
}

// ---- The shared routines ----

static void put_first_level(CodeWriter *writer, Register to) {
    asm_mov_rm(&writer->hot, QWORD, to, memory_rip_relative(&writer->memory.frame->first));
}

static void put_leave(CodeWriter *writer) {
    Assembler *code = &writer->hot;
    JitFrame *frame = writer->memory.frame;
    writer->leave = code->at;
    asm_xor_rr(code, DWORD, RAX, RAX);
    writer->leave_by_exit = code->at;
    asm_mov_mr(code, QWORD, memory_rip_relative(&frame->exit), RAX);
    asm_mov_mr(code, QWORD, memory_rip_relative(&frame->record), RECORD);
    asm_mov_mr(code, QWORD, memory_rip_relative(&frame->block), NEXT_BLOCK);
    asm_mov_mr(code, QWORD, memory_rip_relative(&frame->return_slot), NEXT_RETURN_SLOT);
    put_first_level(writer, RAX);
    asm_mov_mr(code, DWORD, memory_at(RAX, offsetof(FirstLevel, now)), NOW);
    for (size_t i = G_N_ELEMENTS(preserved); i--;) asm_pop_r(code, preserved[i]);
    asm_ret(code);
}

static void put_enter(CodeWriter *writer) {
    Assembler *code = &writer->hot;
    const JitFrame *frame = writer->memory.frame;
    const FirstLevel *first = writer->target->first;
    writer->enter = (void (*)(const uint8_t *))(uintptr_t)code->at;
    for (size_t i = 0; i < G_N_ELEMENTS(preserved); i++) asm_push_r(code, preserved[i]);
    asm_mov_rr(code, QWORD, RCX, RDI); // the argument
    put_first_level(writer, RAX);
    asm_mov_rm(code, QWORD, TIMES, memory_at(RAX, offsetof(FirstLevel, times)));
    asm_mov_rm(code, QWORD, INDEXED_WAYS, memory_at(RAX, offsetof(FirstLevel, indexed_ways)));
    asm_mov_rm(code, QWORD, LINE_STARTS, memory_at(RAX, offsetof(FirstLevel, line_starts)));
    asm_mov_ri(code, DWORD, INDEX_FIELD, first->line_shift | LINE_INDEX_BITS << 8);
    asm_mov_rm(code, QWORD, RECORD, memory_rip_relative(&frame->record));
    asm_mov_rm(code, QWORD, NEXT_BLOCK, memory_rip_relative(&frame->block));
    asm_mov_rm(code, QWORD, LIMIT, memory_rip_relative(&frame->limit));
    asm_mov_rm(code, QWORD, NEXT_RETURN_SLOT, memory_rip_relative(&frame->return_slot));
    asm_mov_rm(code, DWORD, NOW, memory_at(RAX, offsetof(FirstLevel, now)));
    asm_mov_rm(code, QWORD, STORE_STARTS, memory_at(RAX, offsetof(FirstLevel, store_starts)));
    asm_jmp_r(code, RCX);
}

// Calls lookup(first, access, owner, cell), whose arguments go in rdi, rsi, edx and ecx. With the
// pushes here and in put_enter(), the stack is aligned for that.
static const uint8_t *put_lookup_routine(CodeWriter *writer, FirstLevelLookup *lookup) {
    enum { BLOCK_NUMBER_SHIFT = __builtin_ctz(sizeof(uint32_t)) };
    Assembler *code = &writer->hot;
    const uint8_t *start = code->at;
    asm_push_r(code, RECORD);
    asm_push_r(code, NEXT_BLOCK);
    asm_mov_rr(code, QWORD, RSI, ACCESS_ARGUMENT);
    // The block's position is how far NEXT_BLOCK is from the start of the batch's blocks.
    asm_lea(code, DWORD, RAX, memory_at(NEXT_BLOCK, -(int64_t)offsetof(Batch, blocks)));
    put_first_level(writer, RDI);
    asm_mov_mr(code, DWORD, memory_at(RDI, offsetof(FirstLevel, now)), NOW);
    asm_sub_rm(code, DWORD, RAX, memory_at(RDI, offsetof(FirstLevel, batch)));
    asm_shl_ri(code, DWORD, RAX, OWNER_POSITION_SHIFT - BLOCK_NUMBER_SHIFT);
    asm_movzx_rr(code, BYTE, RDX, INSTRUCTION_ARGUMENT);
    asm_or_rr(code, DWORD, RDX, RAX);
    asm_mov_rr(code, DWORD, RCX, CELL_ARGUMENT);
    asm_mov_ri(code, QWORD, RAX, (uintptr_t)lookup);
    asm_call_r(code, RAX);

    put_first_level(writer, RAX);
    asm_mov_rm(code, DWORD, NOW, memory_at(RAX, offsetof(FirstLevel, now)));
    asm_mov_rm(code, QWORD, STORE_STARTS, memory_at(RAX, offsetof(FirstLevel, store_starts)));
    // Once the batch is full of misses, the limit becomes this record, so that the next check
    // leaves.
    asm_mov_rm(code, QWORD, RAX, memory_at(RAX, offsetof(FirstLevel, batch)));
    asm_mov_rm(code, DWORD, RCX, memory_at(RAX, offsetof(Batch, miss_count)));
    asm_add_rm(code, DWORD, RCX, memory_at(RAX, offsetof(Batch, shared_count)));
    asm_cmp_ri(code, DWORD, RCX, BATCH_FULL_MISSES);
    asm_cmov_rm(code, IF_NOT_BELOW, QWORD, LIMIT, memory_at(RSP, sizeof(uint64_t)));
    asm_pop_r(code, NEXT_BLOCK);
    asm_pop_r(code, RECORD);
    asm_ret(code);
    return start;
}

static void assembler_failed(const char *reason) {
    g_error("cannot compile a block for the cache model: %s", reason);
}

static UsualLookups quickest_data_lookups(const JitTarget *target) {
    const FirstLevelLookups *lookups = target->lookups;
    for (size_t i = 0; i < G_N_ELEMENTS(lookups->usual); i++)
        if (optimisation_on(target->disabled, OPTIMISATION_USUAL_MISSES) &&
            first_level_has_usual_data(target->first, lookups->usual[i].ways))
            return lookups->usual[i];
    const bool is_simple = first_level_is_simple(target->first, SIDE_DATA);
    return (UsualLookups){.data = is_simple ? lookups->simple_data : lookups->data,
                          .prefetch = lookups->prefetch};
}

void code_writer_restart(CodeWriter *writer) {
    const JitMemory *memory = &writer->memory;
    const FirstLevel *first = writer->target->first;
    const FirstLevelLookups *lookups = writer->target->lookups;
    writer->hot = asm_begin(memory->code, memory->area_bytes, assembler_failed);
    writer->rare = asm_begin(writer->hot.end, memory->area_bytes, assembler_failed);
    writer->logged_hot = writer->hot.at;
    writer->logged_rare = writer->rare.at;
    g_hash_table_remove_all(writer->cell_numbers);
    put_leave(writer);
    put_enter(writer);
    const UsualLookups quickest = quickest_data_lookups(writer->target);
    writer->look_up_data = put_lookup_routine(writer, quickest.data);
    FirstLevelLookup *code_line =
        first_level_is_simple(first, SIDE_CODE) ? lookups->simple_code_line : lookups->code_line;
    writer->look_up_code_line =
        put_lookup_routine(writer, first->code_layout ? lookups->neutral_code_line : code_line);
    writer->look_up_code_page = put_lookup_routine(writer, lookups->code_page);
    writer->look_up_non_temporal_store = put_lookup_routine(writer, lookups->non_temporal_store);
    writer->look_up_prefetch = put_lookup_routine(writer, quickest.prefetch);
}

void code_writer_run(const CodeWriter *writer, uint32_t offset) {
    writer->enter(writer->memory.code + offset);
}

// ---- Hits and look-ups ----

static MemoryOperand record_word(unsigned word) {
    return memory_at(RECORD, (int64_t)sizeof(uint64_t) * word);
}

// Where the accesses of a body find a word of their record.
static MemoryOperand base_word(const CodeWriter *writer, unsigned word) {
    return writer->bound_words >> word & 1
               ? memory_rip_relative(&writer->memory.frame->bound_words[word])
               : record_word(word);
}

// Stores the time in the way that eax has.
static void put_stamp(CodeWriter *writer) {
    asm_mov_mr(&writer->hot, DWORD, memory_indexed(TIMES, RAX, sizeof(uint32_t), 0), NOW);
}

static void put_tick(CodeWriter *writer) {
    asm_add_ri(&writer->hot, DWORD, NOW, writer->target->first->step);
}

// In the rare area. Unless `word` is 0, that word of the record is added to the access.
static void put_lookup_call(CodeWriter *writer, const uint8_t *routine, MemoryAccess access,
                            unsigned word, uint8_t instruction) {
    asm_mov_ri(&writer->rare, QWORD, ACCESS_ARGUMENT, access);
    if (word) asm_add_rm(&writer->rare, QWORD, ACCESS_ARGUMENT, base_word(writer, word));
    asm_mov_ri(&writer->rare, BYTE, INSTRUCTION_ARGUMENT, instruction);
    asm_call(&writer->rare, routine);
}

// ---- Fetches ----

#define UNKNOWN_LINE UINT64_MAX

static uint64_t cell_key(uint64_t number, bool is_page) {
    return 2 * number + is_page;
}

static uint32_t cell_for(CodeWriter *writer, uint64_t key) {
    gpointer cell = g_hash_table_lookup(writer->cell_numbers, GSIZE_TO_POINTER(key));
    if (!cell) {
        cell = GUINT_TO_POINTER(g_hash_table_size(writer->cell_numbers) + NO_CELL + 1);
        g_assert(GPOINTER_TO_UINT(cell) < writer->memory.cell_count);
        g_hash_table_insert(writer->cell_numbers, GSIZE_TO_POINTER(key), cell);
    }
    return GPOINTER_TO_UINT(cell);
}

static void put_cell_use(CodeWriter *writer, uint64_t key, const uint8_t *routine, uint64_t line,
                         uint8_t instruction) {
    _Static_assert(NO_WAY == 0, "a test finds an empty cell");
    uint32_t cell = cell_for(writer, key);
    asm_mov_rm(&writer->hot, DWORD, RAX, memory_rip_relative(&writer->memory.cells[cell]));
    asm_test_rr(&writer->hot, DWORD, RAX, RAX);
    asm_jcc(&writer->hot, IF_ZERO, writer->rare.at);
    put_stamp(writer);
    put_tick(writer);

    asm_mov_ri(&writer->rare, DWORD, CELL_ARGUMENT, cell);
    put_lookup_call(writer, routine, access_make(line, 0, ACCESS_IS_FETCH), 0, instruction);
    asm_jmp(&writer->rare, writer->hot.at);
}

// The line and the page of the fetch before are the most recent already, and need no code.
// `line_before` is UNKNOWN_LINE if it can be any.
static void put_fetch(CodeWriter *writer, uint64_t line, uint64_t line_before,
                      uint8_t instruction) {
    const FirstLevel *first = writer->target->first;
    uint64_t page = line >> first->page_shift;
    if (first->has_tlbs && page != line_before >> first->page_shift)
        put_cell_use(writer, cell_key(page, true), writer->look_up_code_page, line, instruction);
    if (first->has_caches && line != line_before)
        put_cell_use(writer, cell_key(line >> first->line_shift, false), writer->look_up_code_line,
                     line, instruction);
}

// ---- Data ----

// Leaves it in rax.
static void put_address(CodeWriter *writer, const AccessDefinition *access) {
    int64_t offset = (int64_t)access->offset;
    if (access->word && fits_int32(offset)) {
        asm_mov_rm(&writer->hot, QWORD, RAX, base_word(writer, access->word));
        if (offset) asm_add_ri(&writer->hot, QWORD, RAX, offset);
        return;
    }
    asm_mov_ri(&writer->hot, QWORD, RAX, access->offset);
    if (access->word) asm_add_rm(&writer->hot, QWORD, RAX, base_word(writer, access->word));
}

// Neighbouring accesses from one base, such as a run of pushes, that are taken together. They lie
// in at most two lines, so it is enough to check the lowest and the highest. The last is checked
// too, so that its line ends as the most recent. If any check fails, all the accesses get a full
// look-up.
enum { MAX_CHECKS = 3 };
typedef struct {
    const AccessDefinition *first, *end, *checked[MAX_CHECKS];
    unsigned check_count;
    unsigned alignment; // that the first checked address needs, for no access to straddle two lines
} AccessGroup;

// Each check keeps its line's index in a register of its own, until all have passed.
static const Register index_registers[MAX_CHECKS] = {RCX, R8, R9};

// The comparison that first_level.h explains, for the address in rax.
static void put_check(CodeWriter *writer, const AccessDefinition *access, Register starts,
                      Register index) {
    asm_bextr(&writer->hot, DWORD, index, RAX, INDEX_FIELD);
    asm_sub_rm(&writer->hot, QWORD, RAX, memory_indexed(starts, index, sizeof(uint64_t), 0));
    asm_cmp_ri(&writer->hot, QWORD, RAX, line_bytes_of(writer) - access->size_bytes);
    asm_jcc(&writer->hot, IF_ABOVE, writer->rare.at);
}

static void put_stamp_of_indexed(CodeWriter *writer, Register index, int64_t field_offset) {
    asm_movzx_rm(&writer->hot, WORD, RAX,
                 memory_indexed(INDEXED_WAYS, index, sizeof(IndexedWays), field_offset));
    put_stamp(writer);
}

// Where a check fails, this goes to the end of the rare area.
static void put_hits(CodeWriter *writer, const AccessGroup *group) {
    Register starts = LINE_STARTS;
    for (const AccessDefinition *access = group->first; access != group->end; access++)
        if (access->kind != ACCESS_LOAD) starts = STORE_STARTS;
    for (unsigned i = 0; i < group->check_count; i++) {
        put_address(writer, group->checked[i]);
        if (i == 0 && group->alignment > 1) {
            asm_test_ri(&writer->hot, BYTE, RAX, group->alignment - 1);
            asm_jcc(&writer->hot, IF_NOT_ZERO, writer->rare.at);
        }
        put_check(writer, group->checked[i], starts, index_registers[i]);
    }
    for (unsigned i = 0; i < group->check_count; i++) {
        put_stamp_of_indexed(writer, index_registers[i], offsetof(IndexedWays, line));
        if (writer->target->first->has_tlbs)
            put_stamp_of_indexed(writer, index_registers[i], offsetof(IndexedWays, page));
        put_tick(writer);
    }
}

static void put_group(CodeWriter *writer, const AccessGroup *group) {
    put_hits(writer, group);
    for (const AccessDefinition *access = group->first; access < group->end; access++)
        put_lookup_call(writer, writer->look_up_data,
                        access_without_base(access, &writer->target->blocks->model), access->word,
                        access->instruction);
    asm_jmp(&writer->rare, writer->hot.at);
}

// Whatever its hint, a prefetch of a line that is there is an ordinary hit.
static void put_prefetch(CodeWriter *writer, const AccessDefinition *access) {
    if (access_is_left_out(access, &writer->target->blocks->model)) return;
    put_hits(writer, &(AccessGroup){.checked = {access}, .check_count = 1});
    asm_mov_ri(&writer->rare, DWORD, CELL_ARGUMENT, access->hint);
    put_lookup_call(writer, writer->look_up_prefetch, access->offset, access->word,
                    access->instruction);
    asm_jmp(&writer->rare, writer->hot.at);
}

// It never hits, so it always takes the look-up.
static void put_non_temporal_store(CodeWriter *writer, const AccessDefinition *access) {
    asm_jmp(&writer->hot, writer->rare.at);
    put_lookup_call(writer, writer->look_up_non_temporal_store,
                    access_without_base(access, &writer->target->blocks->model), access->word,
                    access->instruction);
    asm_jmp(&writer->rare, writer->hot.at);
}

static bool has_own_lookup(const CodeWriter *writer, const AccessDefinition *access) {
    return access_is_prefetch(access) ||
           access_bypasses_caches(access, &writer->target->blocks->model);
}

// Whether each access has a size that is a power of two, and is aligned to it if `aligned_offset`
// is. None can then straddle two lines.
static bool are_aligned_alike(const AccessGroup *group, uint64_t aligned_offset) {
    for (const AccessDefinition *access = group->first; access < group->end; access++)
        if ((access->size_bytes & (access->size_bytes - 1)) ||
            (access->offset - aligned_offset) % access->size_bytes)
            return false;
    return true;
}

// Chooses the checks for the group's accesses, which have one base. Returns false if they cannot be
// taken together, or if that would not pay. A single access always can.
static bool choose_checks(AccessGroup *group, uint32_t line_bytes, const uint64_t *sample) {
    const AccessDefinition *last = group->end - 1, *lowest = last, *highest = last;
    unsigned largest = 1;
    bool last_covers_all = true;
    for (const AccessDefinition *access = group->first; access <= last; access++) {
        if ((int64_t)(access->offset - lowest->offset) < 0) lowest = access;
        if ((int64_t)(access->offset - highest->offset) > 0) highest = access;
        last_covers_all &= access->offset == last->offset && access->size_bytes <= last->size_bytes;
        largest = MAX(largest, access->size_bytes);
    }
    group->check_count = 0;
    if (lowest != last) group->checked[group->check_count++] = lowest;
    if (highest != last) group->checked[group->check_count++] = highest;
    group->checked[group->check_count++] = last;
    group->alignment = last_covers_all ? 1 : largest;
    if (last_covers_all) return true;

    for (const AccessDefinition *access = group->first; access <= last; access++)
        if (access->offset - lowest->offset >= line_bytes) return false;
    uint64_t offset = group->checked[0]->offset;
    bool saves_checks = group->end - group->first > group->check_count;
    // If the sample would fail the test of alignment, so would most runs.
    bool sample_is_aligned = (offset + (last->word ? sample[last->word] : 0)) % largest == 0;
    return saves_checks && sample_is_aligned && are_aligned_alike(group, offset);
}

static void put_accesses(CodeWriter *writer, const AccessDefinition *access,
                         const AccessDefinition *end, const uint64_t *sample) {
    if (!first_level_is_used(writer->target->first)) return;
    bool merges = optimisation_on(writer->target->disabled, OPTIMISATION_MERGED_ACCESSES);
    while (access < end) {
        if (has_own_lookup(writer, access)) {
            (access_is_prefetch(access) ? put_prefetch : put_non_temporal_store)(writer, access);
            access++;
            continue;
        }
        AccessGroup group = {.first = access, .end = access + 1};
        while (merges && group.end < end && group.end->word == access->word &&
               !has_own_lookup(writer, group.end))
            group.end++;
        while (!choose_checks(&group, line_bytes_of(writer), sample)) group.end--;
        put_group(writer, &group);
        access = group.end;
    }
}

// ---- Bodies ----

// Streamed lines stay out of the reader's larger caches. The ring's writer would else have to take
// each one back from there, which is five times slower where the two share no cache.
static void put_ring_prefetch(CodeWriter *writer, unsigned record_words) {
    enum { AHEAD_BYTES = 1024 }; // some dozens of records, which is time for a line to arrive
    const DisabledSet disabled = writer->target->disabled;
    const bool streams = optimisation_on(disabled, OPTIMISATION_STREAMED_RING);
    if (!streams && !optimisation_on(disabled, OPTIMISATION_FETCHED_RING)) return;
    for (unsigned offset = 0; offset < sizeof(uint64_t) * record_words; offset += HOST_LINE_BYTES)
        (streams ? asm_prefetchnta : asm_prefetcht0)(&writer->hot,
                                                     memory_at(RECORD, AHEAD_BYTES + offset));
}

// As variable_layout_apply() does.
static void put_bound_words(CodeWriter *writer, const Block *block, const uint64_t *sample) {
    Assembler *code = &writer->hot;
    writer->bound_words = 0;
    if (!writer->target->variables) return;
    const BoundWord *bound = variable_layout_bindings(writer->target->variables, block, sample);
    for (; bound->word; bound++) {
        asm_mov_rm(code, QWORD, RAX, record_word(bound->word));
        asm_mov_ri(code, QWORD, RCX, -bound->low);
        asm_add_rr(code, QWORD, RCX, RAX);
        asm_add_ri(code, QWORD, RAX, -(int64_t)bound->slide_bytes);
        asm_cmp_ri(code, QWORD, RCX, bound->size_bytes);
        asm_cmov_rm(code, IF_NOT_BELOW, QWORD, RAX, record_word(bound->word));
        writer->bound_words |= 1U << bound->word;
        asm_mov_mr(code, QWORD, base_word(writer, bound->word), RAX);
    }
}

// Adds the block to the batch, and moves on to the next record.
static void put_end_of_body(CodeWriter *writer, const Block *block) {
    const BlockDetail *detail = block_detail(block);
    Assembler *code = &writer->hot;
    if (writer->target->wants_return_slots && block_has_return_slot(block)) {
        put_address(writer, &detail->accesses[detail->access_count - 1]);
        asm_mov_mr(code, QWORD, memory_at(NEXT_RETURN_SLOT, 0), RAX);
        asm_add_ri(code, QWORD, NEXT_RETURN_SLOT, sizeof(uint64_t));
    }
    asm_mov_mi(code, DWORD, memory_at(NEXT_BLOCK, 0), block->number);
    asm_add_ri(code, QWORD, NEXT_BLOCK, sizeof(uint32_t));
    asm_add_ri(code, QWORD, RECORD, (int64_t)sizeof(uint64_t) * detail->record_words);
    if (!writer->target->runs_left) return;
    const intptr_t runs_left = (intptr_t)&writer->target->runs_left[block->number];
    asm_dec_m(code, DWORD, memory_at(TIMES, runs_left - (intptr_t)writer->target->first->times));
    asm_jcc(code, IF_SIGN, writer->leave);
}

// Misses must reach the batch in the program's order. So accesses are held back, to be merged, only
// until an instruction reaches into a new line of code.
unsigned code_writer_body(CodeWriter *writer, const Block *block, const uint64_t *sample) {
    const BlockDetail *detail = block_detail(block);
    g_assert(detail->is_regular);
    const AccessDefinition *held_back = detail->accesses, *access = held_back;
    const AccessDefinition *accesses_end = access + detail->access_count;
    const BlockFetches fetches = block_fetches(writer->target, block);
    unsigned line_count = 1;
    put_ring_prefetch(writer, detail->record_words);
    put_bound_words(writer, block, sample);
    for (uint8_t i = 0; i < block->instruction_count; i++) {
        for (; line_count < fetches.count && fetches.instructions[line_count] == i; line_count++) {
            put_accesses(writer, held_back, access, sample);
            held_back = access;
            put_fetch(writer, fetches.lines[line_count], fetches.lines[line_count - 1], i);
        }
        while (access < accesses_end && access->instruction == i) access++;
    }
    put_accesses(writer, held_back, access, sample);
    put_end_of_body(writer, block);
    return line_count + detail->access_count;
}

// ---- The ways between bodies ----

void code_writer_check_limit(CodeWriter *writer) {
    asm_cmp_rr(&writer->hot, QWORD, RECORD, LIMIT);
    asm_jcc(&writer->hot, IF_NOT_BELOW, writer->leave);
}

// JitFrame.exit holds a JitExit's fields from the lowest bits up. It is never 0, as no site is.
enum { EXIT_BLOCK_SHIFT = 32, EXIT_EDGES_SHIFT = 56 };
_Static_assert(BLOCK_TABLE_MAX_BLOCKS == 1 << (EXIT_EDGES_SHIFT - EXIT_BLOCK_SHIFT),
               "a block fits");

// `site` is that of a jump which has just been written, and which leads to the rare area's end.
static void put_exit(CodeWriter *writer, const uint8_t *site, uint64_t block, uint64_t edges) {
    uint64_t offset = (uint64_t)(site - writer->memory.code);
    asm_mov_ri(&writer->rare, QWORD, RAX,
               offset | block << EXIT_BLOCK_SHIFT | edges << EXIT_EDGES_SHIFT);
    asm_jmp(&writer->rare, writer->leave_by_exit);
}

bool code_writer_exit_taken(const JitFrame *frame, JitExit *exit) {
    *exit = (JitExit){.site = (uint32_t)frame->exit,
                      .block = (frame->exit >> EXIT_BLOCK_SHIFT) % BLOCK_TABLE_MAX_BLOCKS,
                      .edges = (uint32_t)(frame->exit >> EXIT_EDGES_SHIFT)};
    return frame->exit;
}

void code_writer_link(CodeWriter *writer, JitExit exit) {
    g_assert(exit.site < code_writer_offset(writer));
    asm_set_target(&writer->hot, writer->memory.code + exit.site, writer->hot.at);
}

void code_writer_edge(CodeWriter *writer, const JitExit *from, uint32_t header, const Block *to) {
    uint64_t line_before = UNKNOWN_LINE;
    asm_cmp_mi(&writer->hot, QWORD, record_word(0), header);
    uint8_t *site = asm_jcc(&writer->hot, IF_NOT_EQUAL, from ? writer->rare.at : writer->leave);
    if (from) {
        line_before = block_last_line(writer->target, writer->target->blocks->blocks[from->block]);
        put_exit(writer, site, from->block, from->edges + 1);
    }
    put_fetch(writer, block_first_line(writer->target, to), line_before, 0);
}

void code_writer_jump(CodeWriter *writer, uint32_t offset) {
    asm_jmp(&writer->hot, writer->memory.code + offset);
}

void code_writer_open_end(CodeWriter *writer, const Block *block) {
    put_exit(writer, asm_jmp(&writer->hot, writer->rare.at), block->number, 0);
}

void code_writer_dispatch(CodeWriter *writer) {
    Assembler *code = &writer->hot;
    asm_mov_rm(code, QWORD, RAX, record_word(0));
    asm_shr_ri(code, QWORD, RAX, RECORD_WORD_BITS); // which leaves the block's id
    asm_cmp_rm(code, QWORD, RAX, memory_rip_relative(&writer->memory.frame->id_count));
    asm_jcc(code, IF_ABOVE, writer->leave);
    asm_lea(code, QWORD, RCX, memory_rip_relative(writer->memory.entries));
    asm_mov_rm(code, DWORD, RAX, memory_indexed(RCX, RAX, sizeof(uint32_t), 0));
    asm_lea(code, QWORD, RCX, memory_rip_relative(writer->memory.code));
    asm_add_rr(code, QWORD, RAX, RCX);
    asm_jmp_r(code, RAX);
}

// ---- Debugging ----

static void append_listing(GString *text, const char *area, const uint8_t **from,
                           const uint8_t *end) {
    for (Disassembled instruction; *from < end; *from += instruction.size_bytes) {
        disassemble_x86_64(*from, (size_t)(end - *from), (uintptr_t)*from, SYNTAX_INTEL,
                           &instruction);
        g_string_append_printf(text, "  %-4s %" G_GINTPTR_MODIFIER "x  %-8s %s\n", area,
                               (uintptr_t)*from, instruction.mnemonic, instruction.operands);
    }
}

void code_writer_log(CodeWriter *writer) {
    g_autoptr(GString) text = g_string_new("");
    append_listing(text, "hot", &writer->logged_hot, writer->hot.at);
    append_listing(text, "rare", &writer->logged_rare, writer->rare.at);
    if (text->len) debug_print(DEBUG_COMPILED_CODE, "%s", text->str);
}
