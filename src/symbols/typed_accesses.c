#include "symbols/typed_accesses.h"

#include "symbols/global_types.h"
#include "symbols/type_clues.h"

#include <string.h>

enum {
    MAX_LOADS_FOLLOWED = 8, // from an access back to a variable, as in a->b->c
    MAX_RELATED_ROOTS = 64,
    MAX_CANDIDATES = 256,
    // Linux loads no binary below this, so a smaller constant is no address.
    LOWEST_FIXED_ADDRESS = 0x10000,
};

// What the pointer that an instruction loads or stores leads to.
typedef struct {
    enum { NOT_ASKED, NOT_KNOWN, KNOWN } state;
    DataType type;
} Pointee;

struct TypedFunction {
    DebugInfo *info;
    ValueFlow *flow;
    GHashTable *clues;
    GlobalTypes *globals;
    Pointee *pointees; // by instruction
    bool has_fixed_addresses;
};

// How directly a clue speaks of an access.
typedef enum { RANK_RELATED, RANK_SAME_ROOT, RANK_IN_SCOPE } Rank;

typedef struct {
    DataPlace place;
    Rank rank;
    bool is_indexed; // the code steps from one such object to another
} Candidate;

// A root from which the address may have been made, with the address in its terms.
typedef struct {
    ValueRoot root;
    int64_t offset;
} RelatedRoot;

typedef struct {
    TypedFunction *function;
    uint32_t at;
    int depth;
    uint64_t stride_bytes;
    RelatedRoot roots[MAX_RELATED_ROOTS]; // the address's own comes first
    unsigned root_count;
    uint64_t own_step, related_step; // by which the address varies, given the one or the others
    GArray *candidates;
} Question;

TypedFunction *typed_function_new(CodeFile *file, const Symbol *symbol) {
    DebugInfo *info = code_file_debug_info(file);
    Dwarf_Die die;
    if (!info || symbol->kind != SYMBOL_NAMED ||
        g_strcmp0(code_file_architecture(file), "x86_64") != 0 ||
        !dwarf_info_function(info, symbol->start, &die))
        return NULL;
    const uint8_t *code = code_file_bytes(file, symbol->start, symbol->end);
    ValueFlow *flow =
        code ? value_flow_new(code, symbol->end - symbol->start, symbol->start) : NULL;
    if (!flow) return NULL;
    uint64_t start, end;
    code_file_extent(file, &start, &end);
    TypedFunction *function = g_new(TypedFunction, 1);
    *function = (TypedFunction){info,
                                flow,
                                type_clues_find(flow, info, &die, !strstr(symbol->name, ".cold")),
                                global_types_new(&die),
                                g_new0(Pointee, flow->instructions->len),
                                start >= LOWEST_FIXED_ADDRESS};
    return function;
}

void typed_function_free(TypedFunction *function) {
    value_flow_free(function->flow);
    g_hash_table_unref(function->clues);
    global_types_free(function->globals);
    g_free(function->pointees);
    g_free(function);
}

static void add_candidate(Question *question, DataPlace place, uint64_t step, Rank rank) {
    if (question->candidates->len == MAX_CANDIDATES || !data_place_narrow(&place, step)) return;
    const Candidate candidate = {place, rank, step != 0};
    g_array_append_val(question->candidates, candidate);
}

// The address is `offset` bytes from a pointer to the type.
static void add_pointee(Question *question, DataType type, const char *name, int64_t offset,
                        uint64_t step, Rank rank) {
    const uint64_t size = type.size_bytes;
    if (size > INT32_MAX) return;
    if (data_type_is_open_ended(&type)) {
        if (offset >= 0)
            add_candidate(question, (DataPlace){type, (uint64_t)offset, NULL}, step, rank);
        return;
    }
    // It may be in a neighbour only if something shows that there is an array of them.
    const uint64_t moves = step                     ? step
                           : question->related_step ? question->related_step
                                                    : question->stride_bytes;
    const bool is_in_array = moves && moves % size == 0;
    if (is_in_array) offset = (offset % (int64_t)size + (int64_t)size) % (int64_t)size;
    if ((uint64_t)offset < size)
        add_candidate(question, (DataPlace){type, (uint64_t)offset, step ? name : NULL}, step,
                      rank);
}

// A compiler may fold a part of an index into the address of an array, which then lies in another
// variable. So both the address that the code has and the first that it accesses are tried.
static void add_global(Question *question, uint64_t address, int64_t offset, uint64_t step) {
    GlobalTypes *globals = question->function->globals;
    DataPlace place;
    if (global_types_find(globals, address + (uint64_t)offset, &place))
        add_candidate(question, place, step, RANK_SAME_ROOT);
    if (!offset || !step || !global_types_find(globals, address, &place)) return;
    const uint64_t moved = place.offset + (uint64_t)offset;
    if (moved < place.type.size_bytes || step > INT32_MAX) return;
    place.offset = (uint64_t)((int64_t)moved % (int64_t)step + (int64_t)step) % step;
    add_candidate(question, place, step, RANK_SAME_ROOT);
}

static bool find_place(TypedFunction *function, uint32_t at, uint64_t stride_bytes, int depth,
                       Candidate *answer);

static bool find_pointee(TypedFunction *function, uint32_t at, int depth, DataType *type) {
    Pointee *pointee = &function->pointees[at];
    if (pointee->state == NOT_ASKED && depth < MAX_LOADS_FOLLOWED) {
        pointee->state = NOT_KNOWN; // which ends a circle, as in p = p->next
        Candidate holder;
        if (find_place(function, at, 0, depth + 1, &holder) &&
            data_type_pointee(&holder.place.type, holder.place.offset, &pointee->type))
            pointee->state = KNOWN;
    }
    *type = pointee->type;
    return pointee->state == KNOWN;
}

static void take_clue(Question *question, const TypeClue *clue, int64_t offset, bool is_own) {
    const bool is_in_scope = question->at >= clue->first && question->at < clue->end;
    const Rank rank = !is_own ? RANK_RELATED : is_in_scope ? RANK_IN_SCOPE : RANK_SAME_ROOT;
    const uint64_t step =
        common_step(is_own ? question->own_step : question->related_step, clue->value.step);
    offset = offset_difference(offset, clue->value.offset);
    DataType type = clue->type;
    if (clue->kind == CLUE_OBJECT) {
        // Variables share their places on the stack with others that are out of scope.
        if (is_in_scope && (uint64_t)offset < type.size_bytes)
            add_candidate(question, (DataPlace){type, (uint64_t)offset, clue->name}, step, rank);
    } else if (clue->kind == CLUE_POINTER ||
               find_pointee(question->function, clue->first, question->depth, &type)) {
        add_pointee(question, type, NULL, offset, step, rank);
    }
}

static void add_related(Question *question, Value value, int64_t offset) {
    // A constant is a null pointer, unless the binary has fixed addresses.
    const bool is_pointer = value_may_be_pointer(value);
    const RelatedRoot related = {is_pointer ? value.root : NO_ROOT,
                                 offset_sum(offset, value.offset)};
    if (!is_pointer &&
        (!question->function->has_fixed_addresses || related.offset < LOWEST_FIXED_ADDRESS))
        return;
    question->related_step = common_step(question->related_step,
                                         is_pointer ? value.step : offset_distance(value.scale, 0));
    for (unsigned i = 0; is_pointer && i < question->root_count; i++) {
        if (question->roots[i].root != related.root) continue;
        question->related_step = common_step(
            question->related_step, offset_distance(question->roots[i].offset, related.offset));
        return;
    }
    if (question->root_count < MAX_RELATED_ROOTS) question->roots[question->root_count++] = related;
}

static void find_candidates(Question *question) {
    const TypedFunction *function = question->function;
    add_related(question, value_flow_at(function->flow, question->at)->accessed, 0);
    question->own_step = question->related_step;
    for (unsigned i = 0; i < question->root_count; i++) {
        const RelatedRoot related = question->roots[i];
        const GArray *inputs =
            g_hash_table_lookup(function->flow->inputs, GUINT_TO_POINTER(related.root));
        for (guint k = 0; inputs && k < inputs->len; k++)
            add_related(question, g_array_index(inputs, Value, k), related.offset);
    }
    for (unsigned i = 0; i < question->root_count; i++) {
        const RelatedRoot related = question->roots[i];
        uint64_t address;
        // A fixed address has the whole constant in it, as for a[i - 1].
        const uint64_t step = question->related_step;
        if (!related.root)
            add_global(question, (uint64_t)related.offset + step, (int64_t)-step, step);
        else if (value_flow_is_image_address(function->flow, related.root, &address))
            add_global(question, address, related.offset, step);
        const GArray *clues = g_hash_table_lookup(function->clues, GUINT_TO_POINTER(related.root));
        for (guint k = 0; clues && k < clues->len; k++)
            take_clue(question, &g_array_index(clues, TypeClue, k), related.offset, i == 0);
    }
}

static bool holds(const Candidate *outer, const Candidate *inner) {
    return outer->place.offset >= inner->place.offset &&
           data_type_holds(&outer->place.type, outer->place.offset - inner->place.offset,
                           &inner->place.type);
}

// A pointer to a number says less than any to a structure.
static unsigned weight_of(const Candidate *candidate) {
    return candidate->rank + data_type_has_fields(&candidate->place.type) * (RANK_IN_SCOPE + 1U);
}

static bool choose(const GArray *candidates, Candidate *answer) {
    const Candidate *all = (const Candidate *)(const void *)candidates->data;
    const Candidate *best = all;
    if (!candidates->len) return false;
    for (const Candidate *other = all; other < all + candidates->len; other++)
        if (weight_of(other) > weight_of(best) ||
            (weight_of(other) == weight_of(best) &&
             other->place.type.size_bytes > best->place.type.size_bytes))
            best = other;
    *answer = *best;
    const Candidate *whole = best;
    for (const Candidate *other = all; other < all + candidates->len; other++) {
        if (weight_of(other) == weight_of(best) && !holds(best, other)) return false;
        if (other->place.type.size_bytes > whole->place.type.size_bytes && holds(other, best))
            whole = other;
    }
    // The object may be cast to several types that all begin with the one that is in scope.
    for (const Candidate *other = all; other < all + candidates->len; other++)
        if (holds(other, best) && !holds(whole, other)) return true;
    *answer = *whole;
    for (const Candidate *other = all; other < all + candidates->len; other++)
        if (!answer->place.array && holds(other, whole)) answer->place.array = other->place.array;
    return true;
}

static bool find_place(TypedFunction *function, uint32_t at, uint64_t stride_bytes, int depth,
                       Candidate *answer) {
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    Question question = {function, at, depth, stride_bytes, .candidates = candidates};
    find_candidates(&question);
    return choose(candidates, answer);
}

bool typed_function_access(TypedFunction *function, uint64_t address, uint64_t stride_bytes,
                           TypedAccess *access) {
    const uint32_t at = value_flow_find(function->flow, address);
    if (at == function->flow->instructions->len) return false;
    const FlowInstruction *own = value_flow_at(function->flow, at);
    Candidate answer;
    if (own->address != address || !own->is_reached || !own->step.access_bytes ||
        !find_place(function, at, stride_bytes, 0, &answer))
        return false;
    *access = (TypedAccess){answer.place, own->step.access_bytes, own->step.writes, function->info};
    // Objects do not overlap, and the elements of an array are a whole number of them apart.
    const uint64_t size = answer.place.type.size_bytes;
    if (stride_bytes && (stride_bytes < size || (answer.is_indexed && stride_bytes % size)))
        return false;
    // One number by itself may be a field of anything.
    return data_type_has_fields(&answer.place.type) || answer.is_indexed;
}
