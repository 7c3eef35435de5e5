// Runs DWARF's call-frame instructions, for the three registers that lead to a caller.
#include "recorder/tools/common/x86_64/frame_rule.h"

#include <dwarf.h>

enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RETURN_ADDRESS = 16, MAX_REMEMBERED = 8 };
enum { TOP_REALIGNED = -1, TOP_UNKNOWN = -2 }; // in place of a register

// A row of DWARF's call-frame information (CFI). The top of a frame is what DWARF calls the CFA:
// the stack pointer before the call that made the frame.
typedef struct {
    int64_t top_register, top_offset;
    int64_t rbp_offset; // from the top; 0 if it is not saved there
    bool is_outermost;
} CfiRow;

typedef struct {
    const EhEntry *entry;
    uint64_t address;
    CfiRow row, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
} CfiMachine;

static void set_saved(CfiMachine *machine, uint64_t reg, int64_t factored_offset) {
    if (reg == DWARF_RBP)
        machine->row.rbp_offset =
            (int64_t)((uint64_t)factored_offset * (uint64_t)machine->entry->data_factor);
}

// GCC's form for a function that aligns its stack: the word at an offset from rbp.
static void set_top_expression(CfiRow *row, ByteReader expression) {
    bool from_rbp = read_fixed(&expression, 1) == DW_OP_breg0 + DWARF_RBP;
    row->top_offset = -read_signed(&expression);
    bool loads = read_fixed(&expression, 1) == DW_OP_deref && expression.at == expression.end;
    row->top_register = from_rbp && loads ? TOP_REALIGNED : TOP_UNKNOWN;
}

static bool run_top_instruction(CfiMachine *machine, unsigned opcode, ByteReader *program) {
    CfiRow *row = &machine->row;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        row->top_register = (int64_t)read_unsigned(program);
    switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        row->top_offset = (int64_t)read_unsigned(program);
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        row->top_offset = read_signed(program) * machine->entry->data_factor;
        return true;
    case DW_CFA_def_cfa_expression:
        set_top_expression(row, read_part(program, read_unsigned(program)));
        return true;
    default:
        return opcode == DW_CFA_def_cfa_register;
    }
}

static bool run_register_instruction(CfiMachine *machine, unsigned opcode, ByteReader *program) {
    uint64_t reg = read_unsigned(program);
    set_saved(machine, reg, 0);
    switch (opcode) {
    case DW_CFA_offset_extended:
        set_saved(machine, reg, (int64_t)read_unsigned(program));
        return true;
    case DW_CFA_offset_extended_sf:
        set_saved(machine, reg, read_signed(program));
        return true;
    case DW_CFA_undefined:
        machine->row.is_outermost |= reg == DWARF_RETURN_ADDRESS;
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_unsigned(program);
        return reg != DWARF_RETURN_ADDRESS;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        read_part(program, read_unsigned(program));
        return true;
    default:
        return opcode == DW_CFA_restore_extended || opcode == DW_CFA_same_value;
    }
}

// Returns false at an instruction that it does not know.
static bool run_instruction(CfiMachine *machine, ByteReader *program) {
    enum { OPERAND = 0x3f };
    unsigned byte = (unsigned)read_fixed(program, 1);
    unsigned opcode = byte > OPERAND ? byte & ~(unsigned)OPERAND : byte;
    switch (opcode) {
    case DW_CFA_advance_loc:
        machine->address += (byte & OPERAND) * machine->entry->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->address +=
            read_fixed(program, 1U << (opcode - DW_CFA_advance_loc1)) * machine->entry->code_factor;
        return true;
    case DW_CFA_offset:
    case DW_CFA_restore:
        set_saved(machine, byte & OPERAND,
                  opcode == DW_CFA_offset ? (int64_t)read_unsigned(program) : 0);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED) return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count) return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(program);
        return true;
    case DW_CFA_nop:
        return true;
    default:
        return run_top_instruction(machine, opcode, program) ||
               run_register_instruction(machine, opcode, program);
    }
}

static bool run_up_to(CfiMachine *machine, ByteReader program, uint64_t address) {
    while (program.at < program.end && machine->address <= address)
        if (!run_instruction(machine, &program)) return false;
    return true;
}

static FrameRule rule_of(const CfiRow *row) {
    uint64_t words = (uint64_t)row->top_offset / 8, rbp_words = -(uint64_t)row->rbp_offset / 8;
    RuleKind kind = row->top_register == DWARF_RSP       ? RULE_FROM_RSP
                    : row->top_register == DWARF_RBP     ? RULE_FROM_RBP
                    : row->top_register == TOP_REALIGNED ? RULE_REALIGNED
                                                         : RULE_OUTERMOST;
    if (row->is_outermost || words >> RULE_WORD_BITS) kind = RULE_OUTERMOST;
    if (rbp_words >> RULE_RBP_BITS) rbp_words = 0;
    return (FrameRule){kind & 7, rbp_words % (1 << RULE_RBP_BITS), words % (1 << RULE_WORD_BITS)};
}

bool frame_rule_find(const EhFrame *tables, uint64_t address, FrameRule *rule) {
    EhEntry entry;
    if (!eh_frame_find(tables, address, &entry)) return false;
    CfiMachine machine = {&entry, entry.code.start, .row = {.top_register = TOP_UNKNOWN}};
    if (entry.is_signal_frame)
        *rule = (FrameRule){.kind = RULE_SIGNAL};
    else if (run_up_to(&machine, entry.common_program, address) &&
             run_up_to(&machine, entry.program, address))
        *rule = rule_of(&machine.row);
    else
        *rule = (FrameRule){.kind = RULE_OUTERMOST};
    return true;
}
