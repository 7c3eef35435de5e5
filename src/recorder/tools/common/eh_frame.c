#include "recorder/tools/common/eh_frame.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/sort.h"

#include <string.h>
#include <sys/mman.h>

// How a pointer is written: a format in the low bits, and what it counts from in the high ones.
enum {
    POINTER_ULEB = 1,
    POINTER_U2,
    POINTER_U4,
    POINTER_SLEB = 9,
    POINTER_S2,
    POINTER_S4,
    POINTER_FORMAT = 0x0f,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_FROM_HEADER = 0x30,
    POINTER_ORIGIN = 0x70,
};

ByteReader read_part(ByteReader *reader, uint64_t size_bytes) {
    const uint8_t *start = reader->at;
    reader->at += min_u64(size_bytes, (uint64_t)(reader->end - start));
    return (ByteReader){start, reader->at};
}

uint64_t read_fixed(ByteReader *reader, size_t size_bytes) {
    ByteReader part = read_part(reader, size_bytes);
    uint64_t value = 0;
    while (part.end > part.at) value = value << 8 | *--part.end;
    return value;
}

static uint64_t read_leb(ByteReader *reader, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 64);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

uint64_t read_unsigned(ByteReader *reader) {
    return read_leb(reader, false);
}

int64_t read_signed(ByteReader *reader) {
    return (int64_t)read_leb(reader, true);
}

static uint64_t read_number(ByteReader *reader, unsigned encoding) {
    switch (encoding & POINTER_FORMAT) {
    case POINTER_ULEB:
        return read_unsigned(reader);
    case POINTER_SLEB:
        return (uint64_t)read_signed(reader);
    case POINTER_U2:
        return read_fixed(reader, 2);
    case POINTER_S2:
        return (uint64_t)(int16_t)read_fixed(reader, 2);
    case POINTER_U4:
        return read_fixed(reader, 4);
    case POINTER_S4:
        return (uint64_t)(int32_t)read_fixed(reader, 4);
    default:
        return read_fixed(reader, 8);
    }
}

// What follows the length of the record at this offset.
static ByteReader record_at(const ElfSection *section, uint64_t offset) {
    ByteReader rest = {section->bytes, section->bytes + section->size_bytes};
    read_part(&rest, offset);
    return read_part(&rest, read_fixed(&rest, 4));
}

typedef struct {
    unsigned pointer_encoding;
    bool has_augmentation;
} EntryEncoding;

static EntryEncoding read_common_part(ByteReader record, EhEntry *entry) {
    read_fixed(&record, 4 + 1); // its id and its version
    ByteReader letters = record;
    while (read_fixed(&record, 1)) {
    }
    entry->code_factor = read_unsigned(&record);
    entry->data_factor = read_signed(&record);
    read_unsigned(&record); // the column of the return address
    EntryEncoding encoding = {.has_augmentation = read_fixed(&letters, 1) == 'z'};
    ByteReader data = read_part(&record, encoding.has_augmentation ? read_unsigned(&record) : 0);
    for (uint64_t letter; encoding.has_augmentation && (letter = read_fixed(&letters, 1));) {
        if (letter == 'R') encoding.pointer_encoding = (unsigned)read_fixed(&data, 1);
        if (letter == 'P') read_number(&data, (unsigned)read_fixed(&data, 1));
        if (letter == 'L') read_fixed(&data, 1);
        if (letter == 'S') entry->is_signal_frame = true;
    }
    entry->common_program = record;
    return encoding;
}

// Returns false if the record is not a function's.
static bool read_entry(const ElfSection *section, uint64_t offset, EhEntry *entry) {
    ByteReader record = record_at(section, offset);
    uint64_t back_bytes = read_fixed(&record, 4);
    if (!back_bytes) return false;
    *entry = (EhEntry){0};
    EntryEncoding encoding = read_common_part(record_at(section, offset + 4 - back_bytes), entry);
    uint64_t own_address = section->address + (uint64_t)(record.at - section->bytes);
    entry->code.start = read_number(&record, encoding.pointer_encoding);
    if ((encoding.pointer_encoding & POINTER_ORIGIN) == POINTER_FROM_ITSELF)
        entry->code.start += own_address;
    entry->code.end = entry->code.start + read_number(&record, encoding.pointer_encoding);
    if (encoding.has_augmentation) read_part(&record, read_unsigned(&record));
    entry->program = record;
    return true;
}

static bool use_linkers_index(EhFrame *tables, ElfSection header) {
    static const uint8_t usual_form[] = {1, POINTER_FROM_ITSELF | POINTER_S4, POINTER_U4,
                                         POINTER_FROM_HEADER | POINTER_S4};
    enum { COUNT_OFFSET = 8, INDEX_OFFSET = 12 };
    if (header.size_bytes < INDEX_OFFSET ||
        memcmp(header.bytes, usual_form, sizeof usual_form) != 0)
        return false;
    uint32_t count;
    memcpy(&count, header.bytes + COUNT_OFFSET, sizeof count);
    tables->index = (const int32_t(*)[2])(header.bytes + INDEX_OFFSET);
    tables->count = min_u64(count, (header.size_bytes - INDEX_OFFSET) / sizeof *tables->index);
    tables->index_base = header.address;
    return true;
}

// Static programs come without one.
static void make_index(EhFrame *tables) {
    enum { MIN_RECORD_BYTES = 5 };
    const uint32_t sign = 1U << 31;
    const ElfSection *section = &tables->section;
    size_t capacity = section->size_bytes / MIN_RECORD_BYTES + 1;
    tables->mapped_bytes = 2 * capacity * sizeof(uint64_t);
    uint64_t *words = recorder_map(tables->mapped_bytes, PROT_READ | PROT_WRITE);
    for (uint64_t offset = 0;;) {
        ByteReader record = record_at(section, offset);
        if (record.at == record.end) break;
        EhEntry entry;
        if (read_entry(section, offset, &entry))
            words[tables->count++] = ((entry.code.start - section->address) ^ sign) << 32 | offset;
        offset = (uint64_t)(record.end - section->bytes);
    }
    sort_by_upper_half(words, words + capacity, tables->count);
    for (size_t i = 0; i < tables->count; i++) words[i] = words[i] << 32 | (words[i] >> 32 ^ sign);
    tables->index = (const int32_t(*)[2])words;
    tables->index_base = section->address;
}

EhFrame eh_frame_open(const ElfView *view) {
    EhFrame tables = {.section = elf_view_section(view, ".eh_frame")};
    if (tables.section.bytes &&
        !use_linkers_index(&tables, elf_view_section(view, ".eh_frame_hdr")))
        make_index(&tables);
    return tables;
}

void eh_frame_close(const EhFrame *tables) {
    if (tables->mapped_bytes) recorder_unmap((void *)tables->index, tables->mapped_bytes);
}

bool eh_frame_find(const EhFrame *tables, uint64_t address, EhEntry *entry) {
    size_t low = 0, high = tables->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tables->index[middle][0] <= (int64_t)(address - tables->index_base))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low) return false;
    uint64_t entry_address = tables->index_base + (uint64_t)tables->index[low - 1][1];
    return read_entry(&tables->section, entry_address - tables->section.address, entry) &&
           address >= entry->code.start && address < entry->code.end;
}
