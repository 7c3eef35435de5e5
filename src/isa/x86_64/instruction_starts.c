#include "isa/x86_64/instruction_starts.h"

#include <Zydis/Zydis.h>
#include <string.h>

void x86_64_find_starts(GArray *starts, const uint8_t *code, size_t size_bytes, uint64_t wanted) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!starts->len) g_array_append_vals(starts, &(uint64_t){0}, 1);
    for (uint64_t at = g_array_index(starts, uint64_t, starts->len - 1); at <= wanted;) {
        ZydisDecodedInstruction instruction;
        bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at,
                                                                   size_bytes - at, &instruction));
        at += is_valid ? instruction.length : 1;
        g_array_append_val(starts, at);
    }
}

bool x86_64_ends_like_call(const uint8_t *code, uint64_t end, int32_t *distance) {
    enum { CALL = 0xe8, REX_MASK = 0xf0, REX = 0x40, ADDRESS_SIZE = 0x67, BOUND = 0xf2 };
    if (end <= X86_64_DIRECT_CALL_BYTES) return false;
    const uint8_t *call = code + end - X86_64_DIRECT_CALL_BYTES;
    memcpy(distance, call + 1, sizeof *distance);
    // Linkers pad calls with these prefixes, and only decoding tells them from an operand's end.
    return *call == CALL && (call[-1] & REX_MASK) != REX && call[-1] != ADDRESS_SIZE &&
           call[-1] != BOUND;
}
