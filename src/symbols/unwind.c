#include "symbols/unwind.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

// Unwind tables describe each frame by its *CFA* (canonical frame address), which is what the stack
// pointer was just before the call. For each address of code they have a rule that gives the CFA,
// and rules that find the caller's registers from it:
//
//     CFA ->  | the caller's frame |
//             | return address     |    rules: CFA = sp + 32, return address at CFA - 8,
//             | saved rbx          |           rbx at CFA - 16
//     sp -->  | locals             |
//
// The return address counts as one more register, which is called `link` here.

enum { MAX_OPERANDS = 8 }; // the expressions in unwind tables need two or three

// Registers are known by DWARF's numbers, except where a sample's are meant.
struct UnwindMachine {
    const char *architecture;
    int register_count;
    uint8_t sampled_as[UNWIND_REGISTERS]; // each register's number in a sample
    uint8_t sampled_pc;
    int stack_pointer, frame_pointer;
    uint32_t preserved; // a bit for each that a called function preserves, as only those matter
    uint64_t code_mask; // a signed return address has its signature above this
};

// clang-format off

// From the x86-64 psABI, and from the kernel's asm/perf_regs.h.
enum { X86_RAX, X86_RDX, X86_RCX, X86_RBX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
       X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_RETURN_ADDRESS,
       X86_REGISTER_COUNT };
enum { SAMPLED_RAX, SAMPLED_RBX, SAMPLED_RCX, SAMPLED_RDX, SAMPLED_RSI, SAMPLED_RDI, SAMPLED_RBP,
       SAMPLED_RSP, SAMPLED_RIP, SAMPLED_R8 = 16 };

// On arm64 both number x0 to x30 and sp alike.
enum { ARM_X19 = 19, ARM_FP = 29, ARM_LR, ARM_SP, ARM_REGISTER_COUNT, ARM_SAMPLED_PC = 32 };
enum { ARM_ADDRESS_BITS = 48 };

#define REGISTERS(first, last) ((2U << (last)) - (1U << (first)))

static const UnwindMachine machines[] = {
    {
        .architecture = "x86_64",
        .register_count = X86_REGISTER_COUNT,
        .sampled_as = {
            [X86_RAX] = SAMPLED_RAX, [X86_RDX] = SAMPLED_RDX, [X86_RCX] = SAMPLED_RCX,
            [X86_RBX] = SAMPLED_RBX, [X86_RSI] = SAMPLED_RSI, [X86_RDI] = SAMPLED_RDI,
            [X86_RBP] = SAMPLED_RBP, [X86_RSP] = SAMPLED_RSP,
            [X86_R8] = SAMPLED_R8, SAMPLED_R8 + 1, SAMPLED_R8 + 2, SAMPLED_R8 + 3,
            SAMPLED_R8 + 4, SAMPLED_R8 + 5, SAMPLED_R8 + 6, SAMPLED_R8 + 7,
            [X86_RETURN_ADDRESS] = SAMPLED_RIP,
        },
        .sampled_pc = SAMPLED_RIP,
        .stack_pointer = X86_RSP,
        .frame_pointer = X86_RBP,
        .preserved = 1U << X86_RBX | 1U << X86_RBP | REGISTERS(X86_R12, X86_R15),
        .code_mask = UINT64_MAX,
    },
    {
        .architecture = "aarch64",
        .register_count = ARM_REGISTER_COUNT,
        .sampled_as = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
        .sampled_pc = ARM_SAMPLED_PC,
        .stack_pointer = ARM_SP,
        .frame_pointer = ARM_FP,
        .preserved = REGISTERS(ARM_X19, ARM_LR),
        .code_mask = (UINT64_C(1) << ARM_ADDRESS_BITS) - 1,
    },
};
// clang-format on

const UnwindMachine *unwind_machine(const char *architecture) {
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
        if (g_strcmp0(architecture, machines[i].architecture) == 0) return &machines[i];
    return NULL;
}

uint64_t unwind_register_mask(const UnwindMachine *machine) {
    uint64_t mask = UINT64_C(1) << machine->sampled_pc;
    for (int i = 0; i < machine->register_count; i++) mask |= UINT64_C(1) << machine->sampled_as[i];
    return mask;
}

// A sample has only the registers in its mask, in the order of their numbers. 0 for any other.
static uint64_t sampled_register(uint64_t mask, const uint8_t *values, unsigned number) {
    uint64_t value = 0, bit = UINT64_C(1) << number;
    if (mask & bit) memcpy(&value, values + 8 * __builtin_popcountll(mask & (bit - 1)), 8);
    return value;
}

bool unwinder_start(Unwinder *unwinder, const UnwindMachine *machine, uint64_t mask,
                    const uint8_t *values, const uint8_t *stack, uint64_t stack_bytes) {
    *unwinder = (Unwinder){.pc = sampled_register(mask, values, machine->sampled_pc),
                           .machine = machine,
                           .stack = stack,
                           .stack_bytes = stack_bytes};
    for (int i = 0; i < machine->register_count; i++)
        unwinder->registers[i] = sampled_register(mask, values, machine->sampled_as[i]);
    unwinder->stack_address = unwinder->registers[machine->stack_pointer];
    return unwinder->pc && unwinder->stack_address;
}

static bool read_stack(const Unwinder *unwinder, uint64_t address, uint64_t *value) {
    uint64_t offset = address - unwinder->stack_address;
    if (unwinder->stack_bytes < 8 || offset > unwinder->stack_bytes - 8) return false;
    memcpy(value, unwinder->stack + offset, 8);
    return true;
}

// DWARF's expressions are programs for a stack machine. The next three functions have those
// operations that compilers and linkers use in unwind tables: the ones that push a value, change
// the top one, and combine the top two. Each returns false for an operation that is not of its
// kind.
static bool push_value(const Unwinder *unwinder, const Dwarf_Op *op, uint64_t cfa, uint64_t *top) {
    if (op->atom == DW_OP_call_frame_cfa)
        *top = cfa;
    else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *top = op->atom - (unsigned)DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *top = op->number;
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        *top = unwinder->registers[op->atom - DW_OP_breg0] + op->number;
    else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < UNWIND_REGISTERS)
        *top = unwinder->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
    else
        return false;
    return true;
}

static bool change_value(const Unwinder *unwinder, const Dwarf_Op *op, uint64_t *top) {
    if (op->atom == DW_OP_plus_uconst) *top += op->number;
    return op->atom == DW_OP_plus_uconst || op->atom == DW_OP_stack_value ||
           (op->atom == DW_OP_deref && read_stack(unwinder, *top, top));
}

static bool combine_values(const Dwarf_Op *op, uint64_t *left, uint64_t right) {
    switch (op->atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

static bool evaluate(const Unwinder *unwinder, const Dwarf_Op *ops, size_t count, uint64_t cfa,
                     uint64_t *result) {
    uint64_t values[MAX_OPERANDS];
    int depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < MAX_OPERANDS && push_value(unwinder, op, cfa, &values[depth]))
            depth++;
        else if (depth >= 2 && combine_values(op, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (!depth || !change_value(unwinder, op, &values[depth - 1]))
            return false;
    }
    if (depth) *result = values[depth - 1];
    return depth > 0;
}

// Leaves `value` as it is unless the register was saved. False if it is undefined or out of reach.
static bool restore(const Unwinder *unwinder, Dwarf_Frame *rules, int number, uint64_t cfa,
                    uint64_t *value) {
    Dwarf_Op space[3], *ops;
    size_t count;
    uint64_t result;
    if (dwarf_frame_register(rules, number, space, &ops, &count) != 0) return false;
    if (!count) return !ops;
    if (!evaluate(unwinder, ops, count, cfa, &result)) return false;
    uint8_t last = ops[count - 1].atom;
    if (last != DW_OP_stack_value && last != DW_OP_regx) return read_stack(unwinder, result, value);
    *value = result;
    return true;
}

static bool caller_by_expressions(const Unwinder *unwinder, Dwarf_Frame *rules, Unwinder *caller) {
    const UnwindMachine *machine = unwinder->machine;
    bool is_signal;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    uint64_t cfa;
    if (link < 0 || link >= machine->register_count || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(unwinder, ops, count, 0, &cfa) ||
        !restore(unwinder, rules, link, cfa, &caller->registers[link]))
        return false;
    // A failure is ignored. After an epilogue has popped a register, its rule can still point below
    // the stack pointer, and so outside the copy. The register itself is then right.
    for (int i = 0; i < machine->register_count; i++)
        if (i != link && (is_signal || machine->preserved >> i & 1))
            restore(unwinder, rules, i, cfa, &caller->registers[i]);
    caller->registers[machine->stack_pointer] = cfa;
    caller->pc = caller->registers[link];
    caller->is_return = !is_signal;
    return true;
}

// Nearly every frame starts at a register plus a constant, and has its saved registers at constant
// offsets. Such rules are kept in that form, which saves asking libdw again at each step.
struct UnwindRules {
    Dwarf_Frame *expressions; // NULL if the fields below say it all
    uint64_t base_offset;     // the CFA is the register `base` plus this
    uint8_t base, link, saved_count;
    struct {
        uint8_t number;
        int16_t offset; // from the CFA
    } saved[UNWIND_REGISTERS];
};

// False if the register's rule does not have the simple form.
static bool add_saved(UnwindRules *rules, Dwarf_Frame *frame, int number) {
    Dwarf_Op space[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, space, &ops, &count) != 0) return false;
    // With no operations the register is unchanged, or if `ops` is set, undefined. An undefined
    // return address marks the outermost function.
    if (!count) return !ops || number != rules->link;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
        (int64_t)ops[1].number != (int16_t)ops[1].number)
        return false;
    rules->saved[rules->saved_count].number = (uint8_t)number;
    rules->saved[rules->saved_count++].offset = (int16_t)ops[1].number;
    return true;
}

static bool find_offsets(UnwindRules *rules, const UnwindMachine *machine, Dwarf_Frame *frame) {
    bool is_signal;
    int link = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    if (link < 0 || link >= machine->register_count || is_signal ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= UNWIND_REGISTERS)
        return false;
    *rules = (UnwindRules){
        .base_offset = ops->number2, .base = (uint8_t)ops->number, .link = (uint8_t)link};
    for (int i = 0; i < machine->register_count; i++)
        if ((i == link || machine->preserved >> i & 1) && !add_saved(rules, frame, i)) return false;
    return true;
}

UnwindRules *unwind_rules_new(const UnwindMachine *machine, Dwarf_Frame *frame) {
    if (!frame) return NULL;
    UnwindRules *rules = g_new0(UnwindRules, 1);
    if (find_offsets(rules, machine, frame))
        free(frame);
    else
        rules->expressions = frame;
    return rules;
}

UnwindRules *unwind_rules_of_x86_64_frame(uint64_t local_bytes) {
    enum { RETURN_ADDRESS_BYTES = 8 };
    UnwindRules rules = {.base_offset = local_bytes + RETURN_ADDRESS_BYTES,
                         .base = X86_RSP,
                         .link = X86_RETURN_ADDRESS,
                         .saved_count = 1,
                         .saved = {{X86_RETURN_ADDRESS, -RETURN_ADDRESS_BYTES}}};
    return g_memdup2(&rules, sizeof rules);
}

void unwind_rules_free(UnwindRules *rules) {
    if (rules) free(rules->expressions);
    g_free(rules);
}

static bool caller_by_rules(const Unwinder *unwinder, const UnwindRules *rules, Unwinder *caller) {
    if (rules->expressions) return caller_by_expressions(unwinder, rules->expressions, caller);
    uint64_t cfa = unwinder->registers[rules->base] + rules->base_offset;
    for (unsigned i = 0; i < rules->saved_count; i++) {
        uint8_t number = rules->saved[i].number;
        uint64_t address = cfa + (uint64_t)rules->saved[i].offset;
        if (!read_stack(unwinder, address, &caller->registers[number]) && number == rules->link)
            return false;
    }
    caller->registers[unwinder->machine->stack_pointer] = cfa;
    caller->pc = caller->registers[rules->link];
    caller->is_return = true;
    return true;
}

// On both architectures the frame pointer points to the caller's, and the return address follows.
static bool caller_by_frame_pointer(const Unwinder *unwinder, Unwinder *caller) {
    const UnwindMachine *machine = unwinder->machine;
    uint64_t frame = unwinder->registers[machine->frame_pointer];
    caller->registers[machine->stack_pointer] = frame + 2 * sizeof(uint64_t);
    caller->is_return = true;
    return read_stack(unwinder, frame, &caller->registers[machine->frame_pointer]) &&
           read_stack(unwinder, frame + sizeof(uint64_t), &caller->pc);
}

bool unwinder_step(Unwinder *unwinder, const UnwindRules *rules) {
    Unwinder caller = *unwinder;
    if (!(rules ? caller_by_rules(unwinder, rules, &caller)
                : caller_by_frame_pointer(unwinder, &caller)))
        return false;
    caller.pc &= unwinder->machine->code_mask;
    // The stack pointer must rise, or the walk could loop for ever. It may stay the same only for a
    // function that was interrupted, since that may not have set up a frame.
    int number = unwinder->machine->stack_pointer;
    uint64_t from = unwinder->registers[number], to = caller.registers[number];
    if (!caller.pc || to < from || (to == from && unwinder->is_return)) return false;
    *unwinder = caller;
    return true;
}
