// Reads the symbols and sections of a file that the program maps, through a mapping of the
// recorder's own. Nothing in the file is trusted. Addresses are the file's: add the bias.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/record.h"

typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
} ElfView;

// Returns false, with nothing to close, if it is no 64-bit ELF file. Both need the recorder's lock.
bool elf_view_open(ElfView *view, int fd);
void elf_view_close(ElfView *view);

// For a mapping of the file from `file_offset`: finds the bias, and narrows the range to the
// segment of code that starts there. Returns false if there is none.
bool elf_view_locate(const ElfView *view, uint64_t file_offset, AddressRange *range,
                     uint64_t *bias);

typedef struct {
    const uint8_t *bytes; // NULL if there is no such section
    size_t size_bytes;
    uint64_t address;
} ElfSection;

ElfSection elf_view_section(const ElfView *view, const char *name);

// Whether it needs no other file, so that its C library, if it has one, is inside it.
bool elf_view_is_static(const ElfView *view);

typedef struct {
    uint64_t address; // 0 if the file does not define it
    bool is_resolver; // an IFUNC, which returns the address of the real function
    bool is_local;
} ElfSymbol;

// A table whose rows each start with a name of three characters or more.
typedef struct {
    const void *rows;
    size_t count, row_bytes;
} NameTable;

#define NAME_TABLE(table) ((NameTable){table, sizeof(table) / sizeof *(table), sizeof *(table)})

// Fills in a symbol for each row. Local symbols count only in a static file.
void elf_view_find(const ElfView *view, NameTable names, ElfSymbol *found);

// Whether it has a DT_SONAME that fits into `name`, and then that.
bool elf_view_soname(const ElfView *view, char *name, size_t size_bytes);

// The addresses that its segments take in memory.
AddressRange elf_view_extent(const ElfView *view);

// Whether it is a program, as against a library.
bool elf_view_is_program(const ElfView *view);

// Elf64_Syms: those that other files can use, or all, which a stripped file does not have.
ElfSection elf_view_symbols(const ElfView *view, bool only_exported);
