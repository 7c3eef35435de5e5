// Finds a function's entry in a file's unwind tables (.eh_frame, as the Linux Standard Base defines
// it). Addresses are the file's. Nothing is read outside the sections.
#pragma once

#include "recorder/tools/common/elf_view.h"

// Reads bytes in order. Past its end it gives zeros.
typedef struct {
    const uint8_t *at, *end;
} ByteReader;

uint64_t read_fixed(ByteReader *reader, size_t size_bytes);
uint64_t read_unsigned(ByteReader *reader); // LEB128
int64_t read_signed(ByteReader *reader);
// Takes that many bytes off the front.
ByteReader read_part(ByteReader *reader, uint64_t size_bytes);

typedef struct {
    ElfSection section;
    const int32_t (*index)[2]; // where a function starts, and where its entry is; by rising start
    size_t count;
    uint64_t index_base; // what both count from
    size_t mapped_bytes; // if the index is the recorder's own
} EhFrame;

// Both need the recorder's lock. The view must stay open between them.
EhFrame eh_frame_open(const ElfView *view);
void eh_frame_close(const EhFrame *tables);

typedef struct {
    AddressRange code;
    uint64_t code_factor;
    int64_t data_factor;
    bool is_signal_frame;
    ByteReader common_program, program;
} EhEntry;

bool eh_frame_find(const EhFrame *tables, uint64_t address, EhEntry *entry);
