// The ways into, between and out of compiled blocks.
#include "model/x86_64/assembler.h"

#include <stddef.h>

// For put_field: the REX prefix and the ModRM byte's register bits.
typedef struct {
    uint8_t rex, reg;
} Register;
static const Register RAX = {0x48, 0}, RCX = {0x48, 1}, RBX = {0x48, 3}, RBP = {0x48, 5},
                      RSI = {0x48, 6}, RDI = {0x48, 7}, R12 = {0x4c, 4}, R13 = {0x4c, 5},
                      R14 = {0x4c, 6}, R15 = {0x4c, 7};
enum { OPCODE_COMPARE = 0x3b, OPCODE_STORE = 0x89, OPCODE_LOAD = 0x8b, OPCODE_LEA = 0x8d };

static void put_constant(uint8_t **at, Register to, uintptr_t value) {
    PUT(at, to.rex == 0x4c ? 0x49 : 0x48, 0xb8 | to.reg);
    put_64(at, value);
}

// An operation between a register and memory within the code's own mapping.
static void put_field(uint8_t **at, uint8_t opcode, Register reg, const void *field) {
    PUT(at, reg.rex, opcode, (uint8_t)(reg.reg << 3 | 5));
    put_relative(at, field);
}

static void put_leave(FrontCode *code) {
    uint8_t **at = &code->hot;
    FrontFrame *frame = code->frame;
    code->leave = *at;
    PUT(at, 0x31, 0xc0); // xor eax, eax
    code->leave_unlinked = *at;
    put_field(at, OPCODE_STORE, RAX, &frame->exit_stub);
    put_field(at, OPCODE_STORE, RSI, &frame->record);
    put_field(at, OPCODE_STORE, RDI, &frame->block);
    put_field(at, OPCODE_STORE, R15, &frame->return_slot);
    put_constant(at, RAX, (uintptr_t)&code->core->first.now);
    PUT(at, 0x89, 0x10);                                                 // mov [rax], edx
    PUT(at, 0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b); // pop r15 ... rbx
    PUT(at, 0xc3);
}

static void put_enter(FrontCode *code) {
    uint8_t **at = &code->hot;
    const FrontFrame *frame = code->frame;
    const FirstLevel *first = &code->core->first;
    code->enter = (void (*)(const uint8_t *))(uintptr_t)*at;
    PUT(at, 0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41, 0x57); // push rbx ... r15
    PUT(at, 0x48, 0x89, 0xf9);                                           // mov rcx, rdi
    put_constant(at, RBX, (uintptr_t)first->times);
    put_constant(at, RBP, (uintptr_t)first->indexed_ways);
    put_constant(at, R12, (uintptr_t)first->line_starts);
    put_constant(at, R13, first->line_shift | LINE_INDEX_BITS << 8);
    put_field(at, OPCODE_LOAD, RSI, &frame->record);
    put_field(at, OPCODE_LOAD, RDI, &frame->block);
    put_field(at, OPCODE_LOAD, R14, &frame->limit);
    put_field(at, OPCODE_LOAD, R15, &frame->return_slot);
    put_constant(at, RAX, (uintptr_t)&first->now);
    PUT(at, 0x8b, 0x10, 0xff, 0xe1); // mov edx, [rax]; jmp rcx
}

// Called with a touch in rax, its instruction in cl and a cell in r8d. Once the batch has enough
// misses, it makes the next check of the limit leave.
static const uint8_t *put_kernel_entry(FrontCode *code, TakeTouch *kernel) {
    enum { NOW = offsetof(FirstLevel, now), BATCH = offsetof(FirstLevel, batch) };
    uint8_t **at = &code->hot;
    const uint8_t *start = *at;
    PUT(at, 0x56, 0x57);                                       // push rsi; push rdi
    PUT(at, 0x48, 0x89, 0xc6);                                 // mov rsi, rax
    PUT(at, 0x8d, 0x47, -(int)offsetof(Batch, blocks) & 0xff); // lea eax, [rdi - blocks]
    put_constant(at, RDI, (uintptr_t)&code->core->first);
    PUT(at, 0x89, 0x57, NOW);                      // mov [rdi + now], edx
    PUT(at, 0x2b, 0x47, BATCH);                    // sub eax, [rdi + batch]
    PUT(at, 0xc1, 0xe0, OWNER_POSITION_SHIFT - 2); // shl eax
    PUT(at, 0x0f, 0xb6, 0xd1, 0x09, 0xc2);         // movzx edx, cl; or edx, eax
    PUT(at, 0x44, 0x89, 0xc1);                     // mov ecx, r8d
    put_constant(at, RAX, (uintptr_t)kernel);
    PUT(at, 0xff, 0xd0); // call rax
    put_constant(at, RAX, (uintptr_t)&code->core->first);
    PUT(at, 0x8b, 0x50, NOW, 0x48, 0x8b, 0x40, BATCH); // mov edx, [rax + now]; mov rax, [...]
    PUT(at, 0x81, 0x78, offsetof(Batch, miss_count));  // cmp dword [rax + miss_count], full
    put_32(at, BATCH_FULL_MISSES);
    PUT(at, 0x4c, 0x0f, 0x43, 0x74, 0x24, 8); // cmovae r14, [rsp + 8], which is the record
    PUT(at, 0x5f, 0x5e, 0xc3);                // pop rdi; pop rsi; ret
    return start;
}

void front_code_begin(FrontCode *code) {
    const Kernels *kernels = code->core->kernels;
    const FirstLevel *first = &code->core->first;
    put_leave(code);
    put_enter(code);
    code->take_data =
        put_kernel_entry(code, first_level_is_simple(first, SIDE_DATA) ? kernels->take_simple_data
                                                                       : kernels->take_data);
    code->take_code_line = put_kernel_entry(code, first_level_is_simple(first, SIDE_CODE)
                                                      ? kernels->take_simple_code_line
                                                      : kernels->take_code_line);
    code->take_code_page = put_kernel_entry(code, kernels->take_code_page);
}

void front_code_check_limit(FrontCode *code) {
    PUT(&code->hot, 0x4c, 0x39, 0xf6); // cmp rsi, r14
    put_conditional(&code->hot, IF_NOT_BELOW, code->leave);
}

// Ends the jump whose opcode has just been written, with a stub that tells which Branch left.
static void put_unlinked(FrontCode *code, uint32_t block, uint32_t edges) {
    Branch branch = {(uint32_t)(code->hot - code->memory), block, edges};
    const uint8_t *stub = code->rare;
    put_bytes(&code->rare, &branch, sizeof branch);
    put_relative(&code->hot, code->rare);
    put_field(&code->rare, OPCODE_LEA, RAX, stub);
    put_transfer(&code->rare, OPCODE_JUMP, code->leave_unlinked);
}

Branch front_code_branch_at(const uint8_t *exit_stub) {
    Branch branch;
    memcpy(&branch, exit_stub, sizeof branch);
    return branch;
}

void front_code_link(FrontCode *code, Branch branch) {
    put_relative(&(uint8_t *){code->memory + branch.jump}, code->hot);
}

void front_code_edge(FrontCode *code, const Branch *from, uint32_t header, const Block *to) {
    uint64_t line_mask = -(uint64_t)code->core->model->line_bytes, line_before = UNKNOWN_LINE;
    PUT(&code->hot, 0x48, 0x81, 0x3e); // cmp qword [rsi], header
    put_32(&code->hot, header);
    PUT(&code->hot, 0x0f, IF_NOT_ZERO);
    if (from) {
        const Block *before = code->core->settings.blocks->blocks[from->block];
        line_before = (before->address + before->size_bytes - 1) & line_mask;
        put_unlinked(code, from->block, from->edges + 1);
    } else {
        put_relative(&code->hot, code->leave);
    }
    put_fetch(code, to->address & line_mask, line_before, 0);
}

void front_code_jump(FrontCode *code, uint32_t offset) {
    put_transfer(&code->hot, OPCODE_JUMP, code->memory + offset);
}

void front_code_open_end(FrontCode *code, const Block *block) {
    PUT(&code->hot, OPCODE_JUMP);
    put_unlinked(code, block->number, 0);
}

void front_code_dispatch(FrontCode *code) {
    uint8_t **at = &code->hot;
    PUT(at, 0x48, 0x8b, 0x06, 0x48, 0xc1, 0xe8, RECORD_WORD_BITS); // mov rax, [rsi]; shr rax
    put_field(at, OPCODE_COMPARE, RAX, &code->frame->id_count);
    put_conditional(at, IF_ABOVE, code->leave);
    put_field(at, OPCODE_LEA, RCX, code->entries);
    PUT(at, 0x8b, 0x04, 0x81); // mov eax, [rcx + 4 * rax]
    put_field(at, OPCODE_LEA, RCX, code->memory);
    PUT(at, 0x48, 0x01, 0xc8, 0xff, 0xe0); // add rax, rcx; jmp rax
}
