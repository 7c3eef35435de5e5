#include "recorder/arch/x86_64/known_encodings.h"

#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/numbers.h"

#include <string.h>
#include <sys/mman.h>

// No encoding begins with another. So a tree that branches on each byte finds one, with no need to
// know its length first. A link in that tree is one of:
typedef uint16_t Link;
enum {
    NO_LINK,
    // Many encodings are met only once, and would not repay the memory that they take.
    MET_ONCE,
    FIRST_NODE,           // and up: a node's index. This one is the root
    FIRST_ENTRY = 1 << 11 // and up: that much more than an entry's offset, in units of alignment
};

// Only as many operands as the instruction has take room, so an entry has about 500 bytes.
typedef struct {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[];
} Entry;

// This is room for about 4,000 entries. Once it is full, the common encodings are long in.
enum { ENTRY_ALIGNMENT_BYTES = 32, ENTRY_UNITS = UINT16_MAX - FIRST_ENTRY };

struct KnownEncodings {
    unsigned node_count, used_units;
    Link nodes[FIRST_ENTRY][UINT8_MAX + 1];
    _Alignas(ENTRY_ALIGNMENT_BYTES) uint8_t entries[ENTRY_UNITS][ENTRY_ALIGNMENT_BYTES];
};

KnownEncodings *known_encodings_new(void) {
    KnownEncodings *known = recorder_map(sizeof *known, PROT_READ | PROT_WRITE);
    known->node_count = FIRST_NODE + 1;
    return known;
}

static bool is_node(Link link) {
    return link >= FIRST_NODE && link < FIRST_ENTRY;
}

static uint64_t read_number(const uint8_t *bytes, unsigned bits, bool is_signed) {
    uint64_t number = 0;
    for (unsigned i = 0; i < bits / 8; i++) number |= (uint64_t)bytes[i] << 8 * i;
    const uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
    return (number ^ sign) - sign;
}

static void put_in_numbers(Instruction *instruction, const uint8_t *bytes) {
    ZydisDecodedInstructionRaw *raw = &instruction->decoded.raw;
    if (raw->disp.size)
        raw->disp.value = (int64_t)read_number(bytes + raw->disp.offset, raw->disp.size, true);
    if (raw->imm[0].size)
        raw->imm[0].value.u =
            read_number(bytes + raw->imm[0].offset, raw->imm[0].size, raw->imm[0].is_signed);
    for (unsigned i = 0; i < instruction->decoded.operand_count_visible; i++) {
        ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.disp.has_displacement)
            operand->mem.disp.value = raw->disp.value;
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && raw->imm[0].size)
            operand->imm.value.u = raw->imm[0].value.u;
    }
}

bool known_encodings_find(const KnownEncodings *known, const uint8_t *bytes, size_t size_bytes,
                          Instruction *instruction) {
    Link link = FIRST_NODE;
    for (size_t i = 0; i < size_bytes && is_node(link); i++) link = known->nodes[link][bytes[i]];
    if (link < FIRST_ENTRY) return false;
    const Entry *entry = (const Entry *)known->entries[link - FIRST_ENTRY];
    if (entry->decoded.length > size_bytes) return false;
    instruction->decoded = entry->decoded;
    for (unsigned i = 0; i < entry->decoded.operand_count; i++)
        instruction->operands[i] = entry->operands[i];
    put_in_numbers(instruction, bytes);
    return true;
}

// Returns 0 for the kinds of instruction in which those last bytes can mean more: a register, an
// opcode, or a displacement that must be scaled.
static unsigned encoding_bytes(const ZydisDecodedInstruction *decoded) {
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || raw->imm[1].size) return 0;
    return decoded->length - (raw->disp.size + raw->imm[0].size) / 8U;
}

void known_encodings_add(KnownEncodings *known, const uint8_t *bytes,
                         const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const unsigned length = encoding_bytes(decoded);
    const size_t operand_bytes = decoded->operand_count * sizeof *instruction->operands;
    const size_t units =
        round_up(sizeof(Entry) + operand_bytes, ENTRY_ALIGNMENT_BYTES) / ENTRY_ALIGNMENT_BYTES;
    if (!length || known->node_count + length > FIRST_ENTRY ||
        known->used_units + units > ENTRY_UNITS)
        return;
    Link *link = &known->nodes[FIRST_NODE][bytes[0]];
    for (unsigned i = 1; i < length; i++) {
        if (*link == NO_LINK) *link = (Link)known->node_count++;
        recorder_assert(is_node(*link));
        link = &known->nodes[*link][bytes[i]];
    }
    if (*link == NO_LINK) {
        *link = MET_ONCE;
        return;
    }
    recorder_assert(*link == MET_ONCE);
    Entry *entry = (Entry *)known->entries[known->used_units];
    entry->decoded = *decoded;
    memcpy(entry->operands, instruction->operands, operand_bytes);
    *link = (Link)(FIRST_ENTRY + known->used_units);
    known->used_units += (unsigned)units;
}
