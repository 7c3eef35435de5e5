// A stub is: [endbr64] [bnd] jmp *slot(%rip)
#include "isa/plt_stub.h"

#include <string.h>

static const uint8_t ENDBR64[] = {0xf3, 0x0f, 0x1e, 0xfa}, BND[] = {0xf2},
                     JMP_THROUGH_RIP[] = {0xff, 0x25};

// Returns `size_bytes` if the code starts with these bytes, and else 0.
static size_t match(const uint8_t *code, const uint8_t *bytes, size_t size_bytes) {
    return memcmp(code, bytes, size_bytes) == 0 ? size_bytes : 0;
}

uint64_t plt_stub_slot_x86_64(const uint8_t code[PLT_STUB_BYTES], uint64_t address) {
    size_t at = match(code, ENDBR64, sizeof ENDBR64);
    at += match(code + at, BND, sizeof BND);
    if (!match(code + at, JMP_THROUGH_RIP, sizeof JMP_THROUGH_RIP)) return 0;
    at += sizeof JMP_THROUGH_RIP;
    int32_t displacement;
    memcpy(&displacement, code + at, sizeof displacement);
    return address + at + sizeof displacement + (uint64_t)displacement;
}
