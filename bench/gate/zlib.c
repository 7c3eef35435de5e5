// Compresses text, and expands it again.
#include "program.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { TEXT_BYTES = 12000 };
static Bytef packed[2 * TEXT_BYTES], unpacked[TEXT_BYTES];

void driver_start(void) {}

unsigned long driver_round(unsigned round) {
    char *text = new_text(TEXT_BYTES);
    uLongf packed_bytes = sizeof packed, unpacked_bytes = sizeof unpacked;
    require(!compress2(packed, &packed_bytes, (Bytef *)text, TEXT_BYTES, 1 + round % 7), "packing");
    require(!uncompress(unpacked, &unpacked_bytes, packed, packed_bytes), "unpacking");
    require(!memcmp(text, unpacked, TEXT_BYTES), "comparing");
    free(text);
    return crc32(0, packed, (uInt)packed_bytes);
}
