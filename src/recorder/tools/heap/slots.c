#include "recorder/tools/heap/slots.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"

// Slots grow by 16 bytes up to 256, and then by four steps to each power of two.
enum { LINEAR_CLASSES = 16, LINEAR_SHIFT = 8, STEPS = 4 };

SizeClass size_classes[CLASS_COUNT];

// Large slots get an extra line, or their starts would all compete for a few sets of the
// processor's caches. Powers of two stay as they are, for blocks that must be aligned.
static uint64_t class_slot_bytes(unsigned number) {
    enum { LINE_BYTES = 64, SKEWED_BYTES = 1024 };
    if (number < LINEAR_CLASSES) return (number + UINT64_C(1)) * MIN_ALIGNMENT;
    uint64_t base = UINT64_C(1) << (LINEAR_SHIFT + (number - LINEAR_CLASSES) / STEPS);
    unsigned steps = (number - LINEAR_CLASSES) % STEPS + 1;
    return base + base / STEPS * steps + (base >= SKEWED_BYTES && steps < STEPS ? LINE_BYTES : 0);
}

unsigned slots_class_holding(uint64_t size_bytes) {
    if (size_bytes <= 1 << LINEAR_SHIFT) return (unsigned)(size_bytes - 1) / MIN_ALIGNMENT;
    unsigned shift = 63 - (unsigned)__builtin_clzll(size_bytes - 1);
    return LINEAR_CLASSES + (shift - LINEAR_SHIFT) * STEPS +
           (unsigned)((size_bytes - 1) >> (shift - 2)) % STEPS;
}

static void init_class(SizeClass *class, uint64_t slot_bytes, uint8_t **tables) {
    uint64_t slot_count = CLASS_AREA_BYTES / slot_bytes + 2;
    // Dividing by a reciprocal is exact if dividend and divisor together have at most 64 bits. That
    // holds once both have lost the size's trailing zeros. One zero stays, so that the divisor is
    // never 1, whose reciprocal would not fit.
    unsigned shift = (unsigned)__builtin_ctzll(slot_bytes) - 1;
    *class = (SizeClass){slot_bytes, UINT64_MAX / (slot_bytes >> shift) + 1, shift, .used = 1};
    class->blocks = (HeapBlock *)*tables;
    class->free_slots = (uint32_t *)(class->blocks + slot_count);
    *tables += round_up(slot_count * (sizeof(HeapBlock) + sizeof(uint32_t)), arch_page_bytes());
}

void slots_init(void) {
    uint8_t *tables = reserve(8 * CLASS_AREA_BYTES); // the classes need 4.6 areas
    for (unsigned number = 0; number < CLASS_COUNT; number++)
        init_class(&size_classes[number], class_slot_bytes(number), &tables);
}
