// Both kinds of branch predictor. Each branch is finished before the next is looked at.
#include "naive.h"

#include <string.h>

enum { TABLES = CPU_TAGGED_TABLES };

// An entry of a tagged table, of either kind, or a branch's own.
typedef struct {
    uint64_t tag; // under the neutral layout, the whole key plus 1
    int counter;  // from -4 to 3; taken from 0 up
    uint32_t target;
    bool confident;
} TableEntry;

// What the target buffer knows of a branch.
typedef struct {
    uint64_t key, set;
    bool varies;
    TableEntry own;
} KnownBranch;

struct NaivePredictor {
    CpuPredictor shape;
    NaiveLru buffer;
    GHashTable *known; // also of branches that have left the buffer
    TableEntry *directions[TABLES], *targets[TABLES];
    uint32_t footprints[CPU_MAX_HISTORY]; // from the newest
    uint32_t stack[CPU_MAX_RETURN_STACK]; // from the top
    bool is_neutral;
    GHashTable *aliases;
    uint32_t buffer_draws, direction_draws, target_draws;
    struct {
        unsigned outcomes;
        int counters[128][128];
        uint32_t targets[512];
    } cachegrind;
};

NaivePredictor *naive_predictor_new(const CpuModel *model) {
    const CpuPredictor *shape = &model->predictor;
    NaivePredictor *predictor = g_new0(NaivePredictor, 1);
    predictor->shape = *shape;
    predictor->is_neutral = model->layout == LAYOUT_NEUTRAL;
    predictor->aliases = g_hash_table_new(NULL, NULL);
    predictor->buffer = naive_lru_new(shape->target_buffer);
    predictor->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    for (int table = 0; table < TABLES; table++) {
        predictor->directions[table] = g_new0(TableEntry, shape->tagged_entries);
        predictor->targets[table] = g_new0(TableEntry, shape->indirect_entries);
    }
    return predictor;
}

void naive_predictor_free(NaivePredictor *predictor) {
    for (int table = 0; table < TABLES; table++) {
        g_free(predictor->directions[table]);
        g_free(predictor->targets[table]);
    }
    g_hash_table_unref(predictor->known);
    g_hash_table_unref(predictor->aliases);
    g_free(predictor->buffer.keys);
    g_free(predictor);
}

uint64_t naive_predictor_alias(NaivePredictor *predictor, uint64_t address) {
    if (!predictor->is_neutral) return address;
    gpointer key = GUINT_TO_POINTER((uint32_t)address);
    if (!g_hash_table_contains(predictor->aliases, key))
        g_hash_table_insert(predictor->aliases, key,
                            GUINT_TO_POINTER(g_hash_table_size(predictor->aliases) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(predictor->aliases, key));
}

static bool is_indirect(NaiveBranch branch) {
    return branch.kind == BRANCH_INDIRECT_JUMP || branch.kind == BRANCH_INDIRECT_CALL;
}

static bool is_taken(NaiveBranch branch) {
    return (uint32_t)branch.target != (uint32_t)branch.end;
}

typedef struct {
    TableEntry *entries[TABLES], *provider;
    uint64_t tags[TABLES];
    int longer; // the first table in which a miss may get an entry
} TableLookup;

static TableLookup look_up(const NaivePredictor *predictor, NaiveBranch branch, TableEntry *own) {
    bool indirect = is_indirect(branch);
    uint64_t size = indirect ? predictor->shape.indirect_entries : predictor->shape.tagged_entries;
    const uint32_t draws_so_far = indirect ? predictor->target_draws : predictor->direction_draws;
    TableLookup found = {.provider = own};
    for (int table = 0; table < TABLES; table++) {
        uint32_t key = naive_hash(branch.end), weight = 1;
        for (uint32_t age = 0; age < predictor->shape.history[table]; age++, weight *= 5)
            key += predictor->footprints[age] * weight;
        TableEntry *entries = (indirect ? predictor->targets : predictor->directions)[table];
        found.entries[table] = &entries[key * size >> 32];
        found.tags[table] = key % 65536 / (indirect ? 1 : 8);
        if (predictor->is_neutral) {
            // The entry that the next draw gives, unless one has the key.
            found.entries[table] = &entries[naive_draw(&(uint32_t){draws_so_far}, size)];
            found.tags[table] = key + UINT64_C(1);
            for (uint64_t i = 0; i < size; i++)
                if (entries[i].tag == found.tags[table]) found.entries[table] = &entries[i];
        }
        if (found.entries[table]->tag != found.tags[table]) continue;
        found.provider = found.entries[table];
        found.longer = table + 1;
    }
    if (!predictor->is_neutral && naive_draw(&(uint32_t){draws_so_far}, 4) == 0) found.longer++;
    return found;
}

static bool direction_misses(TableLookup found, bool taken) {
    int counter = found.provider->counter;
    found.provider->counter = taken ? MIN(counter + 1, 3) : MAX(counter - 1, -4);
    if ((counter >= 0) == taken) return false;
    for (int table = found.longer; table < TABLES; table++) {
        if (found.entries[table]->counter > 0 || found.entries[table]->counter < -1) continue;
        *found.entries[table] = (TableEntry){.tag = found.tags[table], .counter = taken ? 0 : -1};
        return true;
    }
    for (int table = found.longer; table < TABLES; table++)
        found.entries[table]->counter += found.entries[table]->counter > 0 ? -1 : 1;
    return true;
}

static bool target_misses(TableLookup found, TableEntry *own, uint32_t target) {
    bool missed = found.provider->target != target;
    if (!found.provider->confident) found.provider->target = target;
    found.provider->confident = !missed;
    own->target = target;
    if (!missed) return false;
    for (int table = found.longer; table < TABLES; table++) {
        if (found.entries[table]->confident) continue;
        *found.entries[table] = (TableEntry){.tag = found.tags[table], .target = target};
        return true;
    }
    for (int table = found.longer; table < TABLES; table++) found.entries[table]->confident = false;
    return true;
}

// The key tells the branch from all others.
static bool buffer_misses(NaivePredictor *predictor, NaiveBranch branch, uint64_t key) {
    uint32_t target = (uint32_t)branch.target;
    KnownBranch *known = g_hash_table_lookup(predictor->known, &key);
    if (!known || !naive_lru_holds(&predictor->buffer, known->set, key)) {
        if (!is_taken(branch)) return false;
        uint64_t set = predictor->is_neutral
                           ? naive_draw(&predictor->buffer_draws, predictor->buffer.sets)
                           : naive_hash(branch.end);
        known = g_memdup2(&(KnownBranch){key, set, .own.target = target}, sizeof *known);
        g_hash_table_replace(predictor->known, &known->key, known);
        naive_lru_use(&predictor->buffer, set, key);
        return true;
    }
    naive_lru_use(&predictor->buffer, known->set, key);
    if (!known->varies) {
        known->varies = known->own.target != target;
        known->own = (TableEntry){.counter = is_taken(branch) ? 0 : -1, .target = target};
        return known->varies;
    }
    if (is_indirect(branch)) {
        bool missed = target_misses(look_up(predictor, branch, &known->own), &known->own, target);
        predictor->target_draws += missed;
        return missed;
    }
    bool missed = branch.kind == BRANCH_CONDITIONAL &&
                  direction_misses(look_up(predictor, branch, &known->own), is_taken(branch));
    predictor->direction_draws += missed;
    return missed;
}

static void push_front(uint32_t *list, size_t count, uint32_t value) {
    memmove(list + 1, list, (count - 1) * sizeof *list);
    list[0] = value;
}

// The stack is a ring: what is popped comes round to the bottom.
static bool return_misses(NaivePredictor *predictor, NaiveBranch branch) {
    uint32_t *stack = predictor->stack, top = stack[0], last = predictor->shape.return_stack - 1;
    memmove(stack, stack + 1, last * sizeof *stack);
    stack[last] = top;
    return top != (uint32_t)branch.target;
}

static bool tagged_misses(NaivePredictor *predictor, NaiveBranch branch) {
    uint64_t key = branch.end * BRANCH_KIND_COUNT + branch.kind;
    branch.end = naive_predictor_alias(predictor, branch.end);
    branch.target = naive_predictor_alias(predictor, branch.target);
    bool missed = branch.kind == BRANCH_RETURN ? return_misses(predictor, branch)
                                               : buffer_misses(predictor, branch, key);
    if (branch.kind == BRANCH_CALL || branch.kind == BRANCH_INDIRECT_CALL)
        push_front(predictor->stack, predictor->shape.return_stack, (uint32_t)branch.end);
    if (is_taken(branch))
        push_front(predictor->footprints, predictor->shape.history[TABLES - 1],
                   naive_hash(naive_hash(branch.end) + branch.target - branch.end));
    return missed && branch.kind != BRANCH_JUMP && branch.kind != BRANCH_CALL;
}

static bool cachegrind_misses(NaivePredictor *predictor, NaiveBranch branch) {
    if (is_indirect(branch)) {
        uint32_t *last = &predictor->cachegrind.targets[branch.start % 512], predicted = *last;
        *last = (uint32_t)branch.target;
        return predicted != *last;
    }
    if (branch.kind != BRANCH_CONDITIONAL) return false;
    unsigned outcomes = predictor->cachegrind.outcomes;
    int *counter = &predictor->cachegrind.counters[outcomes][branch.start % 128], before = *counter;
    *counter = is_taken(branch) ? MIN(before + 1, 3) : MAX(before - 1, 0);
    predictor->cachegrind.outcomes = (2 * outcomes + is_taken(branch)) % 128;
    return (before >= 2) != is_taken(branch);
}

bool naive_predictor_misses(NaivePredictor *predictor, NaiveBranch branch) {
    return predictor->shape.kind == PREDICTOR_TAGGED ? tagged_misses(predictor, branch)
                                                     : cachegrind_misses(predictor, branch);
}
