// Decides from a file's code whether its unknown allocator has other ways in than the standard
// functions. An extension, or a copy of malloc or free that the compiler has inlined, must use the
// allocator's variables or call its inner functions. Whatever is in doubt counts as another way in.
#include "recorder/arch/x86_64/decode.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/allocator_functions.h"
#include "recorder/tools/heap/observed.h"

#include <elf.h>

// An allocator with more has other ways in for sure: to start, to end threads, to give statistics.
enum { MAX_FUNCTIONS = 64, MAX_VARIABLES = 64 };

typedef struct {
    const Module *module;
    const Elf64_Sym *symbols, *symbols_end;
    // Addresses are the file's. The standard functions come first.
    AddressRange functions[MAX_FUNCTIONS], variables[MAX_VARIABLES];
    unsigned function_count, standard_count, variable_count;
    bool uses_variable; // a function that was read since this was cleared
    bool has_doubt;
} AllocatorScan;

typedef void AddressVisitor(AllocatorScan *scan, uint64_t address);

static bool holds(const AddressRange *ranges, unsigned count, uint64_t address) {
    for (unsigned i = 0; i < count; i++)
        if (address >= ranges[i].start && address < ranges[i].end) return true;
    return false;
}

static bool is_function(const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

// Visits every address that the function's instructions name. Returns whether they use thread-local
// variables, which are not followed.
static bool read_function(AllocatorScan *scan, AddressRange code, AddressVisitor *visit) {
    enum { THREAD_HEADER_BYTES = 0x30 }; // which holds the stack protector's value
    const Module *module = scan->module;
    bool uses_thread_locals = false;
    scan->has_doubt |=
        code.start + module->bias < module->start || code.end + module->bias > module->end;
    Instruction instruction;
    for (uint64_t pc = code.start; pc < code.end && !scan->has_doubt;
         pc = instruction_end(&instruction)) {
        if (instruction_decode(&instruction, pc, (const uint8_t *)(module->bias + pc),
                               code.end - pc) != DECODE_OK) {
            scan->has_doubt = true;
            break;
        }
        Operation operation = instruction.operation;
        if (operation == OP_JUMP || operation == OP_CONDITIONAL || operation == OP_CALL)
            visit(scan, instruction.target);
        for (unsigned i = 0; i < instruction.decoded.operand_count_visible; i++) {
            const ZydisDecodedOperand *operand = &instruction.operands[i];
            // Only a file at a fixed address has addresses among its constants.
            if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !module->bias)
                visit(scan, operand->imm.value.u);
            if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
            uint64_t displacement = (uint64_t)operand->mem.disp.value;
            if (operand->mem.segment == ZYDIS_REGISTER_FS)
                uses_thread_locals |= displacement - 1 >= THREAD_HEADER_BYTES;
            else if (operand->mem.base == ZYDIS_REGISTER_RIP)
                visit(scan, instruction_end(&instruction) + displacement);
            else if (!module->bias)
                visit(scan, displacement);
        }
    }
    return uses_thread_locals;
}

static void add_range(AllocatorScan *scan, AddressRange *ranges, unsigned *count, unsigned most,
                      const Elf64_Sym *symbol) {
    if (holds(ranges, *count, symbol->st_value)) return;
    scan->has_doubt |= *count == most;
    if (*count < most)
        ranges[(*count)++] = (AddressRange){symbol->st_value, symbol->st_value + symbol->st_size};
}

// Makes the function or variable at the address a part of the allocator.
static void adopt(AllocatorScan *scan, uint64_t address) {
    if (holds(scan->functions, scan->function_count, address)) return;
    for (const Elf64_Sym *symbol = scan->symbols; symbol < scan->symbols_end; symbol++) {
        if (address - symbol->st_value >= symbol->st_size) continue;
        if (is_function(symbol))
            add_range(scan, scan->functions, &scan->function_count, MAX_FUNCTIONS, symbol);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
            add_range(scan, scan->variables, &scan->variable_count, MAX_VARIABLES, symbol);
    }
}

static void note_variable(AllocatorScan *scan, uint64_t address) {
    scan->uses_variable |= holds(scan->variables, scan->variable_count, address) ||
                           holds(scan->functions + scan->standard_count,
                                 scan->function_count - scan->standard_count, address);
}

static void find_allocator(AllocatorScan *scan) {
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT];
    elf_view_find(&scan->module->view, NAME_TABLE(allocator_functions), found);
    for (size_t i = 0; i < ALLOCATOR_FUNCTION_COUNT; i++)
        if (found[i].address) adopt(scan, found[i].address);
    scan->standard_count = scan->function_count;
    for (unsigned i = 0; i < scan->function_count; i++)
        scan->has_doubt |= read_function(scan, scan->functions[i], adopt);
}

// If freeing uses no variable of the allocator, then a copy of it elsewhere would not show.
static bool frees_leave_traces(AllocatorScan *scan) {
    unsigned traced_count = 0;
    for (unsigned i = 0; i < scan->standard_count; i++) {
        const AllocatorFunction *function =
            hooks_find(scan->module->bias + scan->functions[i].start).data;
        if (!function || function->action != ALLOCATOR_FREES) continue;
        scan->uses_variable = false;
        read_function(scan, scan->functions[i], note_variable);
        traced_count += scan->uses_variable;
    }
    return traced_count;
}

static bool others_use_allocator(AllocatorScan *scan) {
    scan->uses_variable = false;
    for (const Elf64_Sym *symbol = scan->symbols;
         symbol < scan->symbols_end && !scan->uses_variable && !scan->has_doubt; symbol++)
        if (is_function(symbol) && !holds(scan->functions, scan->function_count, symbol->st_value))
            read_function(scan,
                          (AddressRange){symbol->st_value, symbol->st_value + symbol->st_size},
                          note_variable);
    return scan->uses_variable;
}

bool allocator_is_self_contained(const Module *module) {
    ElfSection table = elf_view_symbols(&module->view, false);
    if (!table.bytes) return false;
    const Elf64_Sym *symbols = (const Elf64_Sym *)table.bytes;
    AllocatorScan scan = {module, symbols,
                          .symbols_end = symbols + table.size_bytes / sizeof *symbols};
    arch_enter_library();
    find_allocator(&scan);
    bool is_contained = frees_leave_traces(&scan) && !others_use_allocator(&scan);
    arch_leave_library();
    return is_contained && !scan.has_doubt;
}
