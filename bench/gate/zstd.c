// Compresses text at several levels, and expands it again.
#include "program.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { TEXT_BYTES = 16000 };
static char packed[2 * TEXT_BYTES], unpacked[TEXT_BYTES];
static ZSTD_CCtx *packer;
static ZSTD_DCtx *unpacker;

void driver_start(void) {
    packer = ZSTD_createCCtx();
    unpacker = ZSTD_createDCtx();
}

unsigned long driver_round(unsigned round) {
    char *text = new_text(TEXT_BYTES);
    size_t size_bytes =
        ZSTD_compressCCtx(packer, packed, sizeof packed, text, TEXT_BYTES, 1 + (int)round % 6);
    require(!ZSTD_isError(size_bytes), "packing");
    require(ZSTD_decompressDCtx(unpacker, unpacked, TEXT_BYTES, packed, size_bytes) == TEXT_BYTES,
            "unpacking");
    require(!memcmp(text, unpacked, TEXT_BYTES), "comparing");
    free(text);
    return size_bytes;
}
