#include "symbols/type_clues.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 256,
    // Unoptimised code uses a pointer within this many instructions of loading it.
    NEAR_LOAD = 8,
};

typedef struct {
    const ValueFlow *flow;
    DebugInfo *info;
    GHashTable *clues;
    Dwarf_Op *frame_base; // NULL unless it is one operation
    bool starts_function;
} Search;

static void add_clue(Search *search, TypeClue clue) {
    if (!value_may_be_pointer(clue.value)) return;
    void *root = GUINT_TO_POINTER(clue.value.root);
    GArray *clues = g_hash_table_lookup(search->clues, root);
    if (!clues)
        g_hash_table_insert(search->clues, root, clues = g_array_new(FALSE, FALSE, sizeof clue));
    g_array_append_val(clues, clue);
}

// One variable, or one piece of it, over a range of instructions.
typedef struct {
    DataType type;
    const char *name;
    const Dwarf_Op *ops;
    size_t op_count;
    uint64_t piece_offset;
    uint32_t first, end;
} Piece;

static bool read_register(const Search *search, uint32_t at, uint64_t number, Value *value) {
    if (number < STEP_REGISTERS) *value = value_flow_at(search->flow, at)->registers[number];
    return number < STEP_REGISTERS;
}

static bool is_in_register(const Dwarf_Op *op) {
    return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
}

static bool read_base(const Search *search, uint32_t at, const Dwarf_Op *op, Value *value) {
    int64_t added = 0;
    if (op->atom == DW_OP_fbreg) {
        added = (int64_t)op->number;
        if (!(op = search->frame_base)) return false;
    }
    bool is_known = false;
    if (op->atom == DW_OP_call_frame_cfa) {
        is_known = search->starts_function && read_register(search, 0, STEP_STACK_POINTER, value);
        added = offset_sum(added, STEP_ENTRY_FRAME_BYTES);
    } else if (is_in_register(op)) {
        is_known = read_register(search, at, op->atom - DW_OP_reg0, value);
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        is_known = read_register(search, at, op->atom - DW_OP_breg0, value);
        added = offset_sum(added, (int64_t)op->number);
    }
    if (is_known) value->offset = offset_sum(value->offset, added);
    return is_known;
}

// It knows a register plus or minus constants. Returns false for any other expression.
static bool evaluate(const Search *search, uint32_t at, const Dwarf_Op *ops, size_t count,
                     Value *value) {
    if (!count || !value_flow_at(search->flow, at)->is_reached ||
        !read_base(search, at, ops, value))
        return false;
    for (const Dwarf_Op *op = ops + 1, *end = ops + count; op < end; op++) {
        const bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
        const bool is_constant =
            is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
        const int64_t number = is_literal ? op->atom - DW_OP_lit0 : (int64_t)op->number;
        const int operation = is_constant && op + 1 < end ? (++op)->atom : op->atom;
        if (operation == (is_constant ? DW_OP_plus : DW_OP_plus_uconst))
            value->offset = offset_sum(value->offset, number);
        else if (is_constant && operation == DW_OP_minus)
            value->offset = offset_difference(value->offset, number);
        else
            return false;
    }
    return true;
}

// Adds a clue for each value that the piece has in its range.
static void take_piece(Search *search, Piece piece) {
    if (!piece.op_count) return;
    const bool is_computed = piece.ops[piece.op_count - 1].atom == DW_OP_stack_value;
    TypeClue clue = {is_computed || is_in_register(piece.ops) ? CLUE_POINTER : CLUE_OBJECT,
                     .type = piece.type, .name = piece.name, .first = piece.first};
    if (clue.kind == CLUE_POINTER &&
        !data_type_pointee(&piece.type, piece.piece_offset, &clue.type))
        return;
    const bool is_fixed = piece.ops->atom == DW_OP_fbreg && search->frame_base &&
                          search->frame_base->atom == DW_OP_call_frame_cfa;
    for (uint32_t at = piece.first; at < piece.end; at++) {
        Value value = {0};
        if (!evaluate(search, at, piece.ops, piece.op_count - is_computed, &value)) continue;
        if (clue.kind == CLUE_OBJECT)
            value.offset = offset_difference(value.offset, (int64_t)piece.piece_offset);
        if (value.root == clue.value.root && value.offset == clue.value.offset) continue;
        clue.end = at;
        add_clue(search, clue);
        clue.first = at;
        clue.value = value;
        if (is_fixed) break;
    }
    clue.end = piece.end;
    add_clue(search, clue);
}

static void take_location(Search *search, Piece whole, uint64_t start, uint64_t end) {
    const ValueFlow *flow = search->flow;
    whole.first = value_flow_find(flow, start);
    whole.end = value_flow_find(flow, end);
    // gcc gives an empty range to a variable that is used up by one instruction. Where paths meet,
    // that range may belong to just one of them.
    if (start == end && whole.first < flow->instructions->len &&
        value_flow_at(flow, whole.first)->address == start &&
        !value_flow_at(flow, whole.first)->starts_block)
        whole.end++;
    Piece piece = whole;
    for (const Dwarf_Op *op = whole.ops; op < whole.ops + whole.op_count; op++) {
        if (op->atom == DW_OP_bit_piece) return;
        if (op->atom != DW_OP_piece) continue;
        piece.op_count = (size_t)(op - piece.ops);
        if (op->number >= POINTER_BYTES) take_piece(search, piece);
        piece.ops = op + 1;
        piece.piece_offset += op->number;
    }
    if (piece.ops == whole.ops) take_piece(search, whole);
}

static void take_variable(Search *search, Dwarf_Die *variable, Dwarf_Die *scope) {
    Dwarf_Attribute location;
    Piece piece = {.name = dwarf_diename(variable)};
    if (!dwarf_attr(variable, DW_AT_location, &location) || !data_type_of(variable, &piece.type) ||
        dwarf_tag(&piece.type.die) == DW_TAG_base_type)
        return;
    Dwarf_Addr base = 0, start, end;
    Dwarf_Op *ops;
    for (ptrdiff_t at = dwarf_info_first_location(search->info, &location, &base);
         (at = dwarf_getlocations(&location, at, &base, &start, &end, &ops, &piece.op_count)) >
         0;) {
        piece.ops = ops;
        if (end != (Dwarf_Addr)-1) {
            take_location(search, piece, start, end);
            continue;
        }
        // It has one location in all of its scope.
        g_autoptr(GArray) ranges = dwarf_info_ranges(search->info, scope);
        for (guint i = 0; i < ranges->len; i++) {
            const CodeRange *range = &g_array_index(ranges, CodeRange, i);
            take_location(search, piece, range->start, range->end);
        }
    }
}

static void take_scope(Search *search, Dwarf_Die *scope, Dwarf_Die *with_ranges, int depth) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(scope, &die) != 0) return;
    if (dwarf_hasattr(scope, DW_AT_low_pc) || dwarf_hasattr(scope, DW_AT_ranges))
        with_ranges = scope;
    do {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            take_variable(search, &die, with_ranges);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            take_scope(search, &die, with_ranges, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void take_instruction(Search *search, uint32_t at) {
    const FlowInstruction *own = value_flow_at(search->flow, at);
    const AddressStep *step = &own->step;
    if (!own->is_reached) return;
    if (step->access_bytes == POINTER_BYTES && (!step->writes || step->stored != STEP_NONE))
        add_clue(search, (TypeClue){CLUE_TRANSFERRED, own->transferred, .first = at,
                                    .end = step->writes ? at : at + NEAR_LOAD});
    Dwarf_Die callee;
    DataType returned;
    TypeClue clue = {CLUE_POINTER, .first = at, .end = at};
    if (step->branch != BRANCH_CALL || at + 1 == search->flow->instructions->len ||
        own[1].starts_block || !dwarf_info_function(search->info, step->target, &callee) ||
        !data_type_of(&callee, &returned) || returned.size_bytes != POINTER_BYTES ||
        data_type_has_fields(&returned) || !data_type_pointee(&returned, 0, &clue.type))
        return;
    clue.value = own[1].registers[STEP_RETURNED_VALUE];
    add_clue(search, clue);
}

GHashTable *type_clues_find(const ValueFlow *flow, DebugInfo *info, Dwarf_Die *function,
                            bool starts_function) {
    Search search = {flow, info,
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                     .starts_function = starts_function};
    Dwarf_Attribute attribute;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &search.frame_base,
                          &count) != 0 ||
        count != 1)
        search.frame_base = NULL;
    take_scope(&search, function, function, 0);
    for (uint32_t at = 0; at < flow->instructions->len; at++) take_instruction(&search, at);
    return search.clues;
}
