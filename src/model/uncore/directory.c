#include "model/uncore/directory.h"

#include "base/pages.h"
#include "model/carver.h"

#include <string.h>

enum {
    // It has room for many times what the cores' own caches hold. A new line replaces the oldest of
    // its set, which then counts as never written.
    SET_BITS = 17,
    WAYS = 4,
    // A stream from one thread to another meets once on each line, and needs no closer look.
    CONFLICTS_TO_CONTEND = 2,
    // Listing every access is slow, so it stops after this many that found the line in place.
    MOST_QUIET_ACCESSES = 4096,
    // L1 stages learn at different times that a line is contended. One that has not yet lists it
    // only once in a batch, and the others' accesses meanwhile must not count as quiet.
    QUIET_ACCESSES_AT_FIRST = 8 * BATCH_MAX_BLOCKS,
    // A contended line keeps its slot if it has moved this often since another last asked for that.
    MOVES_TO_KEEP_SLOT = 16,
    // A hold of more than this many transfers stands for a core that hides most of the wait.
    LONGEST_HOLD_IN_TRANSFERS = 10,
    // The last cores to take a contended line, which it remembers by the low bits of their numbers.
    REMEMBERED_TAKERS = 8,
};

typedef struct {
    uint64_t line;    // its number plus 1, or 0
    uint64_t readers; // since the last write, but for the writer: bit N % 64 for core N
    uint64_t written; // by the last writer, since it took the line: a bit for each 64th of it
    uint16_t writer;  // its core plus 1, or 0
    uint16_t last_user, last_epoch; // the core, and its epoch then
    uint16_t conflicts;
} LineEntry;

// A contended line. Cores that want it take turns in the order in which they ask.
typedef struct {
    uint64_t line;                // its number plus 1, or 0
    uint64_t last_start, free_at; // of the last turn that was reserved
    bool last_only_reads;         // so other readers may join that turn
    unsigned holder;
    uint64_t held_until;
    uint32_t moves, quiet_accesses_left;
    // See is_out_of_order().
    uint32_t taken_at[REMEMBERED_TAKERS]; // CoreState.last_synchronisation
    bool was_out_of_order;
} LineQueue;

typedef struct {
    uint64_t last_arrival; // of a line from another core
    // The numbers of its last point, and of the first after its last locked instruction. The second
    // is UINT64_MAX until there is one.
    uint64_t last_point, point_after_lock;
    uint32_t last_synchronisation; // a locked instruction, wait or wake; each has its own number
    uint16_t epoch;
} CoreState;

struct Directory {
    SharingMap *map;
    const CpuModel *model;
    unsigned line_shift;
    uint32_t synchronisations;
    // In ticks.
    uint32_t transfer, overlapped_transfer, overlap_window;
    LineQueue queues[CONTENDED_SLOTS];
    CoreState cores[SHARING_MAX_CORES];
    _Alignas(HOST_LINE_BYTES) LineEntry sets[1 << SET_BITS][WAYS];
};

Directory *directory_new(const CpuModel *model, SharingMap *map) {
    Directory *directory = pages_new(sizeof *directory);
    directory->map = map;
    directory->model = model;
    directory->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    directory->transfer = ticks_of_centicycles(model->coherence.transfer);
    const uint32_t overlapped = MAX(ticks_of_centicycles(model->intervals.llc_line),
                                    directory->transfer / MAX(model->core.miss_buffers, 1));
    directory->overlapped_transfer = MIN(overlapped, directory->transfer);
    directory->overlap_window = ticks_of_centicycles(model->core.window * model->costs.instruction);
    return directory;
}

void directory_free(Directory *directory) {
    pages_free(directory, sizeof *directory);
}

void directory_end_epoch(Directory *directory, unsigned core) {
    directory->cores[core].epoch++;
}

void directory_pass_point(Directory *directory, unsigned core, const ThreadPoint *point) {
    CoreState *state = &directory->cores[core];
    state->last_point = point->number;
    state->point_after_lock = MIN(state->point_after_lock, point->number);
    if (point->kind != THREAD_PASSES) state->last_synchronisation = ++directory->synchronisations;
}

// ---- Who has the line ----

static uint64_t line_of(const Directory *directory, const LineRequest *request) {
    return access_address(request->shared->access) >> directory->line_shift;
}

static bool writes(const LineRequest *request) {
    return request->shared->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
}

static uint64_t core_bit(unsigned core) {
    return UINT64_C(1) << core % 64;
}

// Returns WAYS if the line is not there.
static size_t find_way(const LineEntry set[WAYS], uint64_t line) {
    size_t way = 0;
    while (way < WAYS && set[way].line != line + 1) way++;
    return way;
}

static LineEntry *entry_for(Directory *directory, uint64_t line) {
    LineEntry *set = directory->sets[fold_number(line, SET_BITS)];
    const size_t way = find_way(set, line);
    if (way < WAYS) return &set[way];
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    *set = (LineEntry){.line = line + 1};
    return set;
}

void directory_prefetch(const Directory *directory, MemoryAccess access) {
    const uint64_t line = access_address(access) >> directory->line_shift;
    __builtin_prefetch(directory->sets[fold_number(line, SET_BITS)]);
}

// Its lines then count as never written.
static void forget_page(Directory *directory, uint64_t address) {
    const uint64_t start = address & ~(uint64_t)(KERNEL_PAGE_BYTES - 1);
    for (uint64_t line = start >> directory->line_shift;
         line < (start + KERNEL_PAGE_BYTES) >> directory->line_shift; line++) {
        LineEntry *set = directory->sets[fold_number(line, SET_BITS)];
        const size_t way = find_way(set, line);
        if (way < WAYS) set[way] = (LineEntry){.line = line + 1};
    }
}

static bool never_waits(const LineRequest *request) {
    return request->shared->flags & SHARED_NEVER_WAITS;
}

static bool is_stale(const LineEntry *entry, unsigned core) {
    return entry->writer && entry->writer != core + 1 && !(entry->readers & core_bit(core));
}

// Whether it waits for the line to come from another core, or for other cores' copies to go.
static bool must_move(const LineEntry *entry, const LineRequest *request) {
    const unsigned core = request->core;
    if (never_waits(request)) return false;
    const bool has_other_copies =
        (entry->readers & ~core_bit(core)) || (entry->writer && entry->writer != core + 1);
    return is_stale(entry, core) || (writes(request) && has_other_copies);
}

bool directory_is_stale(const Directory *directory, unsigned core, uint64_t line) {
    const LineEntry *set = directory->sets[fold_number(line, SET_BITS)];
    const size_t way = find_way(set, line);
    return way < WAYS && is_stale(&set[way], core);
}

static uint64_t parts_used(const Directory *directory, MemoryAccess access) {
    const uint64_t line_bytes = directory->model->line_bytes, first = access & (line_bytes - 1);
    const uint64_t size_bytes = line_bytes - MIN(access_slack_bytes(access), line_bytes - 1);
    const uint64_t last = MIN(first + size_bytes, line_bytes) - 1;
    const unsigned part_shift = directory->line_shift > 6 ? directory->line_shift - 6 : 0;
    return (UINT64_MAX << (first >> part_shift)) & (UINT64_MAX >> (63 - (last >> part_shift)));
}

static void update_copies(const Directory *directory, LineEntry *entry, const LineRequest *request,
                          bool moves) {
    SharedAccess *shared = request->shared;
    const unsigned core = request->core;
    const uint64_t parts = parts_used(directory, shared->access);
    if (moves && is_stale(entry, core))
        shared->flags |= SHARED_IS_STALE | (parts & entry->written ? SHARED_IS_TRUE : 0);
    if (writes(request)) {
        entry->written = parts | (entry->writer == core + 1 ? entry->written : 0);
        entry->writer = (uint16_t)(core + 1);
        entry->readers = 0;
    } else if (entry->writer != core + 1) {
        entry->readers |= core_bit(core);
    }
    entry->last_user = (uint16_t)core;
    entry->last_epoch = directory->cores[core].epoch;
}

// ---- Contended lines ----

static LineQueue *queue_of(Directory *directory, uint64_t line) {
    LineQueue *queue = &directory->queues[contended_slot(line)];
    return queue->line == line + 1 ? queue : NULL;
}

void directory_watch(Directory *directory, uint64_t line) {
    LineQueue *queue = &directory->queues[contended_slot(line)];
    if (queue->line == line + 1) return;
    if (queue->moves >= MOVES_TO_KEEP_SLOT) {
        queue->moves = 0;
        return;
    }
    *queue = (LineQueue){.line = line + 1, .quiet_accesses_left = QUIET_ACCESSES_AT_FIRST};
    sharing_map_set_contended(directory->map, line, true);
}

// For an access that moves a line that is not contended.
static void look_for_conflict(Directory *directory, LineEntry *entry, const LineRequest *request) {
    if (entry->last_user == request->core ||
        directory->cores[entry->last_user].epoch != entry->last_epoch)
        return;
    // If both cores write, this is no stream, and one meeting is enough.
    const bool both_write = entry->writer && (writes(request) || request->leads_to_write);
    entry->conflicts = both_write ? CONFLICTS_TO_CONTEND : (uint16_t)(entry->conflicts + 1);
    if (entry->conflicts < CONFLICTS_TO_CONTEND) return;
    entry->conflicts = 0;
    directory_watch(directory, entry->line - 1);
}

static void note_contended_use(Directory *directory, LineQueue *queue, const SharedAccess *shared,
                               bool moves) {
    queue->moves += moves && queue->moves < MOVES_TO_KEEP_SLOT;
    if (moves && !(shared->flags & SHARED_IS_CONTENDED))
        queue->quiet_accesses_left = QUIET_ACCESSES_AT_FIRST;
    else if (moves)
        queue->quiet_accesses_left = MAX(queue->quiet_accesses_left, MOST_QUIET_ACCESSES);
    if (--queue->quiet_accesses_left) return;
    sharing_map_set_contended(directory->map, queue->line - 1, false);
    *queue = (LineQueue){0};
}

// Whether the core has had the line since it last synchronised.
static bool takes_again(const Directory *directory, const LineQueue *queue, unsigned core) {
    return queue->taken_at[core % REMEMBERED_TAKERS] == directory->cores[core].last_synchronisation;
}

// Threads also hand data over through locks that they never wait for, as when a task moves from one
// worker to another. Simulated time does not know that order, and may have both use the data at
// once. That shows as a data race: a core finds the very bytes that it uses written again, with no
// synchronisation of its own since it last took the line. If a lock of either core may really have
// come after where the other is now, the line is not moving at all.
static bool is_out_of_order(const Directory *directory, const LineQueue *queue,
                            const LineEntry *entry, const LineRequest *request) {
    const unsigned rival = is_stale(entry, request->core) ? entry->writer - 1U : entry->last_user;
    const CoreState *own = &directory->cores[request->core], *other = &directory->cores[rival];
    if (request->shared->flags & SHARED_IS_LOCKED || !takes_again(directory, queue, request->core))
        return false;
    if (rival == request->core) return queue->was_out_of_order;
    if (own->point_after_lock <= other->last_point && other->point_after_lock <= own->last_point)
        return false;
    return queue->was_out_of_order ||
           (is_stale(entry, request->core) &&
            (parts_used(directory, request->shared->access) & entry->written));
}

// ---- How long it takes ----

static uint32_t whole_hold(const Directory *directory, const LineRequest *request) {
    const CpuCoherence *coherence = &directory->model->coherence;
    return ticks_of_centicycles(request->shared->flags & SHARED_IS_LOCKED ? coherence->locked_hold
                                                                          : coherence->hold);
}

static uint32_t hold_of(const Directory *directory, const LineRequest *request) {
    return MIN(whole_hold(directory, request), LONGEST_HOLD_IN_TRANSFERS * directory->transfer);
}

static bool is_in_own_turn(const LineQueue *queue, const LineRequest *request) {
    return queue->holder == request->core && request->issued < queue->held_until;
}

uint64_t directory_reserve(Directory *directory, const LineRequest *request) {
    if (request->shared->flags & SHARED_PAGE_IS_NEW)
        forget_page(directory, access_address(request->shared->access));
    const uint64_t line = line_of(directory, request);
    LineQueue *queue = queue_of(directory, line);
    if (!queue || is_in_own_turn(queue, request)) return request->issued;
    const LineEntry *entry = entry_for(directory, line);
    if (!must_move(entry, request) || is_out_of_order(directory, queue, entry, request))
        return request->issued;
    const bool only_reads = !writes(request) && !request->leads_to_write;
    const uint64_t start = MAX(
        request->issued, only_reads && queue->last_only_reads ? queue->last_start : queue->free_at);
    queue->last_start = start;
    queue->last_only_reads = only_reads;
    queue->free_at = MAX(queue->free_at, start + directory->transfer + hold_of(directory, request));
    return start;
}

// Returns when the line has arrived.
static uint64_t move_contended(const Directory *directory, LineQueue *queue,
                               const LineRequest *request, uint64_t start) {
    if (is_in_own_turn(queue, request)) return start;
    queue->holder = request->core;
    queue->taken_at[request->core % REMEMBERED_TAKERS] =
        directory->cores[request->core].last_synchronisation;
    queue->held_until = start + directory->transfer + hold_of(directory, request);
    return start + directory->transfer;
}

// With nobody to wait for, misses that come close together overlap. A plain store to a line that
// the core has already is hidden by the store buffer.
static uint64_t move_uncontended(Directory *directory, const LineRequest *request, uint64_t start) {
    const unsigned flags = request->shared->flags;
    if (flags & SHARED_IS_LOCKED) return start + directory->transfer;
    if (!(flags & SHARED_IS_STALE)) return start;
    uint64_t *last_arrival = &directory->cores[request->core].last_arrival;
    const bool overlaps = *last_arrival && start < *last_arrival + directory->overlap_window;
    *last_arrival = start + (overlaps ? directory->overlapped_transfer : directory->transfer);
    return *last_arrival;
}

// What a write to a contended line takes even where it hits. The cycle estimate has that already,
// but it decides how many writes fit in a turn, and a batch's own times leave it out.
static uint32_t latency_of(const Directory *directory, const LineRequest *request) {
    const CpuLatencies *latencies = &directory->model->latencies;
    if (request->shared->flags & SHARED_IS_LOCKED) return ticks_of_centicycles(latencies->locked);
    return writes(request) ? ticks_of_centicycles(latencies->forward) : 0;
}

static void note_lock(Directory *directory, LineQueue *queue, unsigned core) {
    directory->cores[core].point_after_lock = UINT64_MAX;
    directory->cores[core].last_synchronisation = ++directory->synchronisations;
    if (queue) queue->was_out_of_order = false;
}

uint64_t directory_take(Directory *directory, const LineRequest *request, uint64_t start) {
    const uint64_t line = line_of(directory, request);
    LineEntry *entry = entry_for(directory, line);
    LineQueue *queue = queue_of(directory, line);
    if (request->shared->flags & SHARED_IS_LOCKED) note_lock(directory, queue, request->core);
    const bool seems_to_move = must_move(entry, request);
    const bool moves = seems_to_move && !(queue && start == request->issued &&
                                          is_out_of_order(directory, queue, entry, request));
    if (seems_to_move && !moves) queue->was_out_of_order = true;
    if (moves && queue && takes_again(directory, queue, request->core))
        queue->was_out_of_order = false;
    if (moves && !queue) look_for_conflict(directory, entry, request);
    update_copies(directory, entry, request, moves);
    uint64_t arrival = start;
    if (moves)
        arrival = queue ? move_contended(directory, queue, request, start)
                        : move_uncontended(directory, request, start);
    uint64_t stall = arrival - request->issued;
    if (queue && stall && whole_hold(directory, request))
        stall = stall * hold_of(directory, request) / whole_hold(directory, request);
    request->shared->stall_cycles = (uint32_t)MIN(stall / TICKS_PER_CYCLE, UINT32_MAX);
    if (!queue) return arrival;
    note_contended_use(directory, queue, request->shared, seems_to_move);
    return arrival + latency_of(directory, request);
}
