#include "symbols/range_list.h"

#include <dwarf.h>

typedef enum { ENTRY_RANGE, ENTRY_BASE, ENTRY_END } EntryKind;

static uint64_t next_address(RangeList *list) {
    return cursor_number(&list->entries, list->address_bytes);
}

static uint64_t next_indexed_address(RangeList *list) {
    ByteCursor at =
        cursor_after(list->addresses, cursor_varint(&list->entries), list->address_bytes);
    uint64_t address = cursor_number(&at, list->address_bytes);
    if (at.overran) cursor_overrun(&list->entries);
    return address;
}

// Up to DWARF 4 an entry is a pair of offsets. The highest address marks a new base.
static EntryKind next_pair(RangeList *list, uint64_t *start, uint64_t *end) {
    uint64_t first = next_address(list), second = next_address(list);
    if (!first && !second) return ENTRY_END;
    if (first == UINT64_MAX >> (64 - 8 * list->address_bytes)) {
        list->base = second;
        return ENTRY_BASE;
    }
    *start = list->base + first;
    *end = list->base + second;
    return ENTRY_RANGE;
}

static EntryKind next_tagged(RangeList *list, uint64_t *start, uint64_t *end) {
    uint8_t tag = cursor_u8(&list->entries);
    switch (tag) {
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        list->base = tag == DW_RLE_base_address ? next_address(list) : next_indexed_address(list);
        return ENTRY_BASE;
    case DW_RLE_offset_pair:
        *start = list->base + cursor_varint(&list->entries);
        *end = list->base + cursor_varint(&list->entries);
        return ENTRY_RANGE;
    case DW_RLE_start_end:
    case DW_RLE_start_length:
        *start = next_address(list);
        *end =
            tag == DW_RLE_start_end ? next_address(list) : *start + cursor_varint(&list->entries);
        return ENTRY_RANGE;
    case DW_RLE_startx_endx:
    case DW_RLE_startx_length:
        *start = next_indexed_address(list);
        *end = tag == DW_RLE_startx_endx ? next_indexed_address(list)
                                         : *start + cursor_varint(&list->entries);
        return ENTRY_RANGE;
    default:
        return ENTRY_END;
    }
}

bool range_list_next(RangeList *list, uint64_t *start, uint64_t *end) {
    if (list->address_bytes != 4 && list->address_bytes != 8) return false;
    EntryKind kind;
    do kind = list->version < 5 ? next_pair(list, start, end) : next_tagged(list, start, end);
    while (kind == ENTRY_BASE && !list->entries.overran);
    return kind == ENTRY_RANGE && !list->entries.overran;
}
