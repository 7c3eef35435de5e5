// One file of code that a program had mapped, or the JIT code of one process: what is at each of
// its addresses. Opening is cheap, and tables are read when first needed. For one thread at a time.
//
// Opening never fails. Where the file cannot be trusted, code_file_problem() says why, addresses
// are file offsets, and all of them lie in one gap (SYMBOL_GAP).
#pragma once

#include "base/warnings.h"
#include "symbols/debug_info.h"
#include "symbols/function_table.h"
#include "symbols/jit_code.h"
#include "symbols/kernel_memory.h"

#include <elfutils/libdw.h>
#include <time.h>

#define CODE_FILE_JIT "[JIT]" // the path of JIT code, and the name of what is unnamed in it

typedef struct CodeFile CodeFile;

// What is known of the file that was mapped. Fields that are 0 or NULL are not checked.
typedef struct {
    uint64_t inode, size_bytes;
    int64_t modified_ns;
    int64_t not_after_s;  // a file that was modified later is not the one
    const char *build_id; // in hexadecimal
} FileIdentity;

// Open a file as early as possible: it stays readable if it is then removed or replaced. The path
// "[vdso]" gives this machine's vDSO.
CodeFile *code_file_open(const char *path, const FileIdentity *expected);

// The same, for a file that was mapped as `path` and is now to be found at `copy`.
CodeFile *code_file_open_copy(const char *path, const char *copy, const FileIdentity *expected);

// Code that cannot be read here, for this reason, which may be NULL.
CodeFile *code_file_new_absent(const char *path, const char *build_id, const char *why);

// The kernel or one of its modules, with the names in `table`, which it takes over; or with none,
// for the reason `why`. Its offsets are its addresses.
CodeFile *code_file_new_kernel(const char *path, const char *build_id, FunctionTable *table,
                               const char *why);

// The kernel, from the file `vmlinux`. Its offsets are the addresses at which it ran, which are
// `shift` above those in the file.
CodeFile *code_file_open_kernel(const char *path, const char *vmlinux, const char *build_id,
                                uint64_t shift);

// From now on, the code at a kernel's offset comes from `memory`, `shift` below that offset. The
// memory must outlive the file.
void code_file_use_kernel_memory(CodeFile *file, KernelMemory *memory, uint64_t shift);

// Anonymous memory, named by the files that a runtime writes (jit_code.h) unless those are older
// than `not_before`. Its offsets and addresses are the process's addresses.
CodeFile *code_file_open_jit(int pid, time_t not_before);

void code_file_free(CodeFile *file);

const char *code_file_path(const CodeFile *file);
const char *code_file_build_id(const CodeFile *file);     // or NULL
const char *code_file_architecture(const CodeFile *file); // as uname spells it, or NULL
JitCode *code_file_jit(const CodeFile *file);             // or NULL
bool code_file_is_kernel(const CodeFile *file);

// A sentence on why names or lines are missing, or NULL.
const char *code_file_problem(const CodeFile *file);

// Of debug information that is there and could not be read. They grow as more of it is asked for.
const Warnings *code_file_warnings(const CodeFile *file);

// Catches up with the disk: reads new names of JIT code, and lets go of a file that was overwritten
// in place. Call it before look-ups if a program has run since the last call.
void code_file_refresh(CodeFile *file);

// The address, as objdump shows it, of the byte at this offset in the file.
uint64_t code_file_address(const CodeFile *file, uint64_t offset);

// The function or gap that holds the address. It lives as long as the file.
const Symbol *code_file_symbol(CodeFile *file, uint64_t address);

// Demangled, or FILE+0xOFFSET where there is no name. All the versions that a JIT compiler made of
// one function have one name. The caller frees it.
char *code_file_symbol_name(const CodeFile *file, const Symbol *symbol);

// All of the function's names as the linker knows them. The caller frees only the array.
GPtrArray *code_file_symbol_names(const CodeFile *file, const Symbol *symbol);

// Whether any name of the function is one that symbol_matches() takes for `typed`.
bool code_file_symbol_matches(const CodeFile *file, const Symbol *symbol, const char *typed);

// Every Symbol that has a name, with several for a function that has several names.
GPtrArray *code_file_named_symbols(CodeFile *file);

// From the lowest address of its segments to the highest. Both are 0 if it cannot be read.
void code_file_extent(const CodeFile *file, uint64_t *start, uint64_t *end);

// Its variables and constants, or NULL. The caller frees it.
FunctionTable *code_file_variables(CodeFile *file);
// The same without those that only a separate debug file names.
FunctionTable *code_file_own_variables(const CodeFile *file);

// The file's bytes from `start` to `end`, or NULL if it does not hold them.
const uint8_t *code_file_bytes(const CodeFile *file, uint64_t start, uint64_t end);

// From DWARF, wherever that is kept, or else from Go's own tables; or NULL.
DebugInfo *code_file_debug_info(CodeFile *file);

// The same for one function. In JIT code each has its own, since addresses are used again.
DebugInfo *code_file_symbol_debug_info(CodeFile *file, const Symbol *symbol);

// Reads the symbols and finds the debug information now, rather than at the first look-up.
void code_file_prepare(CodeFile *file);

// How to find the caller's registers at this address, or NULL. The caller frees it with free().
Dwarf_Frame *code_file_frame(CodeFile *file, uint64_t address);
