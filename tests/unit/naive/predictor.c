// Both kinds of branch predictor. Each branch is finished before the next is looked at.
#include "naive.h"

#include <string.h>

enum { TABLES = CPU_TAGGED_TABLES };

// An entry of a tagged table, of either kind, or a branch's own.
typedef struct {
    uint32_t tag;
    int counter; // from -4 to 3; taken from 0 up
    uint32_t target;
    bool confident;
} TableEntry;

// What the target buffer knows of a branch.
typedef struct {
    uint64_t key;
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
    struct {
        unsigned outcomes;
        int counters[128][128];
        uint32_t targets[512];
    } cachegrind;
};

NaivePredictor *naive_predictor_new(const CpuPredictor *shape) {
    NaivePredictor *predictor = g_new0(NaivePredictor, 1);
    predictor->shape = *shape;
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
    g_free(predictor->buffer.keys);
    g_free(predictor);
}

static uint32_t hash(uint64_t value) {
    uint32_t product = (uint32_t)(value * 0x9e3779b1);
    return product ^ product >> 15;
}

static bool is_indirect(NaiveBranch branch) {
    return branch.kind == BRANCH_INDIRECT_JUMP || branch.kind == BRANCH_INDIRECT_CALL;
}

static bool is_taken(NaiveBranch branch) {
    return (uint32_t)branch.target != (uint32_t)branch.end;
}

typedef struct {
    TableEntry *entries[TABLES], *provider;
    uint32_t tags[TABLES];
    int longer; // the first table with a longer history than the provider's
} TableLookup;

static TableLookup look_up(const NaivePredictor *predictor, NaiveBranch branch, TableEntry *own) {
    bool indirect = is_indirect(branch);
    uint64_t size = indirect ? predictor->shape.indirect_entries : predictor->shape.tagged_entries;
    TableLookup found = {.provider = own};
    for (int table = 0; table < TABLES; table++) {
        uint32_t key = hash(branch.end), weight = 1;
        for (uint32_t age = 0; age < predictor->shape.history[table]; age++, weight *= 5)
            key += predictor->footprints[age] * weight;
        found.entries[table] =
            &(indirect ? predictor->targets : predictor->directions)[table][key * size >> 32];
        found.tags[table] = key % 65536 / (indirect ? 1 : 8);
        if (found.entries[table]->tag != found.tags[table]) continue;
        found.provider = found.entries[table];
        found.longer = table + 1;
    }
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

static bool buffer_misses(NaivePredictor *predictor, NaiveBranch branch) {
    uint64_t key = branch.end * BRANCH_KIND_COUNT + branch.kind;
    uint32_t target = (uint32_t)branch.target;
    if (!is_taken(branch) && !naive_lru_holds(&predictor->buffer, hash(branch.end), key))
        return false;
    if (!naive_lru_use(&predictor->buffer, hash(branch.end), key)) {
        KnownBranch *fresh =
            g_memdup2(&(KnownBranch){.key = key, .own.target = target}, sizeof *fresh);
        g_hash_table_replace(predictor->known, &fresh->key, fresh);
        return true;
    }
    KnownBranch *known = g_hash_table_lookup(predictor->known, &key);
    if (!known->varies) {
        known->varies = known->own.target != target;
        known->own = (TableEntry){.counter = is_taken(branch) ? 0 : -1, .target = target};
        return known->varies;
    }
    if (is_indirect(branch))
        return target_misses(look_up(predictor, branch, &known->own), &known->own, target);
    return branch.kind == BRANCH_CONDITIONAL &&
           direction_misses(look_up(predictor, branch, &known->own), is_taken(branch));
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
    bool missed = branch.kind == BRANCH_RETURN ? return_misses(predictor, branch)
                                               : buffer_misses(predictor, branch);
    if (branch.kind == BRANCH_CALL || branch.kind == BRANCH_INDIRECT_CALL)
        push_front(predictor->stack, predictor->shape.return_stack, (uint32_t)branch.end);
    if (is_taken(branch))
        push_front(predictor->footprints, predictor->shape.history[TABLES - 1],
                   hash(hash(branch.end) + branch.target - branch.end));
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
