// library_to_assembly LIBRARY.so OUTPUT.s: turns a shared library for x86-64 or arm64 into assembly
// that can be linked statically. The recorder and the portable build must be static, and
// distributions ship Zydis only as a shared library.
//
// The library's image is copied as it would lie in memory, in a section of code and a section of
// data, with a label for each exported symbol. Each word that the dynamic loader would relocate
// becomes an expression for the linker. The code reaches the data by relative addresses, so
// library_to_assembly.ld keeps the two sections together. The library's constructors are not run.
#include <elf.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 16 << 20 };
enum { PACKED_RELOCATIONS = 19 }; // SHT_RELR, which older headers lack

static _Alignas(8) char file[MAX_BYTES];
static unsigned char image[MAX_BYTES];
static Elf64_Rela relocations[MAX_BYTES]; // by the address that each one sets
static Elf64_Addr data_start, image_end;

static const Elf64_Ehdr *const header = (const Elf64_Ehdr *)file;
static const Elf64_Sym *symbols;
static size_t symbol_count;
static const char *symbol_names;

// The largest that the architecture's kernels use.
static unsigned page_bytes(void) {
    return header->e_machine == EM_AARCH64 ? 65536 : 4096;
}

static void read_segments(void) {
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(file + header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_TLS) errx(1, "the library has thread-local variables");
        if (segment->p_type != PT_LOAD) continue;
        bool is_data = segment->p_flags & PF_W;
        if (is_data && !data_start) data_start = segment->p_vaddr / page_bytes() * page_bytes();
        if (!is_data && data_start) errx(1, "the library has code after its data");
        image_end = segment->p_vaddr + segment->p_memsz;
        if (image_end > MAX_BYTES) errx(1, "the library is too large");
        memcpy(image + segment->p_vaddr, file + segment->p_offset, segment->p_filesz);
    }
}

static void add_relocation(Elf64_Rela relocation) {
    if (relocation.r_offset < data_start) errx(1, "the library relocates its code");
    relocations[relocation.r_offset] = relocation;
}

static void add_relative_relocation(Elf64_Addr address) {
    Elf64_Rela relocation = {.r_offset = address, .r_info = R_X86_64_RELATIVE};
    memcpy(&relocation.r_addend, image + address, 8);
    add_relocation(relocation);
}

// An even entry is an address. An odd one has a bit for each of the next 63 words.
static void add_packed_relocations(const Elf64_Addr *entries, size_t count) {
    Elf64_Addr last = 0;
    for (const Elf64_Addr *entry = entries; entry < entries + count; entry++) {
        if (*entry % 2 == 0) {
            last = *entry;
            add_relative_relocation(last);
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++) {
            last += 8;
            if (*entry >> bit & 1) add_relative_relocation(last);
        }
    }
}

static void read_sections(void) {
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        const void *contents = file + section->sh_offset;
        if (section->sh_type == PACKED_RELOCATIONS)
            add_packed_relocations(contents, section->sh_size / 8);
        if (section->sh_type == SHT_DYNSYM) {
            symbols = contents;
            symbol_count = section->sh_size / sizeof *symbols;
            symbol_names = file + sections[section->sh_link].sh_offset;
        }
        if (section->sh_type != SHT_RELA) continue;
        for (size_t i = 0; i < section->sh_size / sizeof(Elf64_Rela); i++)
            add_relocation(((const Elf64_Rela *)contents)[i]);
    }
}

static void print_address(Elf64_Addr address) {
    if (address < data_start)
        printf("library_code + %lu\n", address);
    else
        printf("library_data + %lu\n", address - data_start);
}

static void print_relocation(const Elf64_Rela *relocation) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
    printf(".quad ");
    switch (ELF64_R_TYPE(relocation->r_info)) {
    case R_X86_64_RELATIVE: // the two architectures share no number
    case R_AARCH64_RELATIVE:
        print_address((Elf64_Addr)relocation->r_addend);
        break;
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
    case R_AARCH64_ABS64:
    case R_AARCH64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
            puts("0");
        else
            printf("%s + %ld\n", symbol_names + symbol->st_name, relocation->r_addend);
        break;
    default:
        errx(1, "the library has a relocation of type %lu", ELF64_R_TYPE(relocation->r_info));
    }
}

static void print_section(const char *name, const char *flags, Elf64_Addr start, Elf64_Addr end) {
    printf(".section .%s, \"%s\"\n.balign %u\n.globl %s\n%s:\n", name, flags, page_bytes(), name,
           name);
    for (Elf64_Addr at = start; at < end;) {
        if (relocations[at].r_info) {
            print_relocation(&relocations[at]);
            at += 8;
        } else {
            printf(".byte %u\n", image[at++]);
        }
    }
}

static void print_exports(void) {
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + symbol_count; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || !symbol->st_size) continue;
        const char *name = symbol_names + symbol->st_name;
        printf(".globl %s\n.set %s, ", name, name);
        print_address(symbol->st_value);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) errx(2, "usage: library_to_assembly LIBRARY.so OUTPUT.s");
    FILE *input = fopen(argv[1], "rb");
    if (!input) err(1, "cannot read %s", argv[1]);
    if (fread(file, 1, sizeof file, input) == sizeof file) errx(1, "%s is too large", argv[1]);
    fclose(input);
    if (memcmp(file, ELFMAG, SELFMAG) != 0 ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        errx(1, "%s is not a library for x86-64 or arm64", argv[1]);
    read_segments();
    read_sections();
    if (!symbols) errx(1, "%s has no symbols", argv[1]);
    if (!freopen(argv[2], "w", stdout)) err(1, "cannot write %s", argv[2]);
    print_section("library_code", "ax", 0, data_start);
    print_section("library_data", "aw", data_start, image_end);
    print_exports();
    puts(".section .note.GNU-stack, \"\", @progbits");
    if (fclose(stdout) != 0) err(1, "cannot write %s", argv[2]);
    return 0;
}
