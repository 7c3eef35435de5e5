#include "recorder/tools/heap/overlaps.h"

#include <string.h>

GuestAddress overlaps_find_return(GuestAddress function) {
    enum { RETURN_OPCODE = 0xc3, FARTHEST_BYTES = 512 };
    uint8_t code[FARTHEST_BYTES];
    if (!guest_read(code, function, sizeof code)) return 0;
    const uint8_t *found = memchr(code, RETURN_OPCODE, sizeof code);
    return found ? function + (GuestAddress)(found - code) : 0;
}
