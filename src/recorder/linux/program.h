// Works out what an exec of a file would run, by the kernel's rules, and whether it can be
// translated.
#pragma once

#include <elf.h>
#include <stdbool.h>

// What an exec was given.
typedef struct {
    int fd;           // the file, or -1 to open it by name
    const char *file; // as it was given to exec
    char **arguments;
    unsigned argument_count;
    char **environment;
    const Elf64_auxv_t *auxiliary; // the recorder's own
} ProgramLaunch;

enum { ELF_MAX_SEGMENTS = 256 };                        // a linker makes about a dozen
enum { SCRIPT_MAX_DEPTH = 5, SCRIPT_LINE_BYTES = 256 }; // the kernel's limits

typedef struct {
    int fd; // or -1
    Elf64_Ehdr header;
    Elf64_Phdr segments[ELF_MAX_SEGMENTS];
} ElfFile;

typedef struct {
    ElfFile image, interpreter;
    // What `#!` lines put in place of argv[0], last word first; empty for a binary.
    const char *script_words[1 + 2 * SCRIPT_MAX_DEPTH];
    unsigned script_word_count;
    char script_lines[SCRIPT_MAX_DEPTH][SCRIPT_LINE_BYTES + 1];
    // If it cannot be translated: why, as the end of a sentence that starts with its name, and the
    // exit status for that.
    char problem[400];
    int status;
} Program;

// Opens a file as exec would, for reading. Returns a descriptor, or a negated errno.
int program_open_file(int directory, const char *path, int flags);

// `fd` is from program_open_file, errors included, and stays the caller's. Returns false, with
// nothing to close, if there is a problem.
bool program_open(Program *program, int fd, const char *name);
void program_close(Program *program);

const Elf64_Phdr *elf_find_segment(const ElfFile *file, unsigned type);
