// A stub begins: [bti c] adrp x16, slot's page; ldr x17, [x16, slot's offset]
#include "isa/plt_stub.h"

#include <string.h>

#define BTI_C 0xd503245fU
// Each mask covers all of an instruction but its immediate.
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_FROM_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

// adrp counts in these, whatever the system's page size.
enum { ADRP_PAGE_BYTES = 4096 };

static uint32_t field(uint32_t word, unsigned shift, unsigned width) {
    return word >> shift & ((1U << width) - 1);
}

// The immediate is signed, and split into 19 high bits and 2 low ones.
static int64_t adrp_pages(uint32_t adrp) {
    enum { UNUSED_BITS = 32 - 21 };
    uint32_t immediate = field(adrp, 5, 19) << 2 | field(adrp, 29, 2);
    return (int32_t)(immediate << UNUSED_BITS) >> UNUSED_BITS;
}

uint64_t plt_stub_slot_arm64(const uint8_t code[PLT_STUB_BYTES], uint64_t address) {
    uint32_t words[PLT_STUB_BYTES / sizeof(uint32_t)];
    memcpy(words, code, sizeof words);
    size_t first = words[0] == BTI_C ? 1 : 0;
    uint32_t adrp = words[first], ldr = words[first + 1];
    if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16) return 0;
    uint64_t own_page = (address + first * sizeof *words) / ADRP_PAGE_BYTES;
    uint64_t offset = field(ldr, 10, 12) * sizeof(uint64_t);
    return (own_page + (uint64_t)adrp_pages(adrp)) * ADRP_PAGE_BYTES + offset;
}
