#include "format/file_kind.h"

#include "base/atomic_file.h"
#include "format/callgrind/read.h"
#include "format/perf/file.h"
#include "profile/schema.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096, SQLITE_APPLICATION_ID_OFFSET = 68 };

// The first that matches the start of the file decides.
static const struct {
    FileKind kind;
    const char *pattern;
} signatures[] = {
    {FILE_PROGRAM, "\\A(\\x7f"
                   "ELF|!<arch>\n)"},
    {FILE_SCRIPT, "\\A#! ?/"},
    {FILE_PAGE, "(?i)\\A\\s*<(!doctype )?html"},
    // JSON, the tables of stat and the views, stat -x, and Valgrind's log.
    {FILE_RESULTS,
     "\\A(\\{\n  \"schema\": 1,\n|\\{.*\"counter-value\": |\n .*\n Counts are |# Command: |"
     ".*\\d\\.\\d\\d.*\\((simulated|estimated|measured|scaled)[^()]*\\)\n|==\\d+== )"},
    {FILE_SUITE, "(?im)^\\s*\\[(suite|benchmark .*)\\]"},
    {FILE_CPU_MODEL, "(?im)^\\s*\\[(cpu|l1[id]|l2|llc|[id]tlb|l2tlb|btb|predictor)\\]"},
    {FILE_SUPPRESSIONS, "(?m)^\\s*\\{\\s*\n.*\n\\s*Memcheck[:,]"},
};

static const char source_names[] =
    "(?i)(\\.([ch](c|h|pp|xx|\\+\\+|u|uh)?|[it]pp|inc|inl|s|asm|m|mm|rs|go|zig|d|f|f[0-9]{2}|ad[bs]"
    "|java|kt|"
    "swift|hs|ml|js|ts|py|pl|rb|lua|sh)|(^|/)(makefile|CMakeLists\\.txt))$";

static FileKind database_kind(const char *head) {
    uint32_t id;
    memcpy(&id, head + SQLITE_APPLICATION_ID_OFFSET, sizeof id);
    return GUINT32_FROM_BE(id) == SCHEMA_APPLICATION_ID    ? FILE_PROFILE
           : GUINT32_FROM_BE(id) == HISTORY_APPLICATION_ID ? FILE_HISTORY
                                                           : FILE_DATABASE;
}

FileKind file_kind_of(const char *path) {
    char head[HEAD_BYTES + 1] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return FILE_UNKNOWN;
    ssize_t size = read(file, head, HEAD_BYTES);
    close(file);
    if (size <= 0) return FILE_UNKNOWN;
    if (strcmp(head, "SQLite format 3") == 0) return database_kind(head);
    if (perf_file_matches(head, (size_t)size)) return FILE_PERF_DATA;
    // Massif's file starts as Cachegrind's does.
    if (g_regex_match_simple("\\A(desc: .*\ncmd: .*\ntime_unit: |\\{\"dhatFileVersion\")", head,
                             G_REGEX_RAW, 0))
        return FILE_HEAP_PROFILE;
    if (callgrind_matches(head, (size_t)size)) return FILE_CALLGRIND;
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (g_regex_match_simple(signatures[i].pattern, head, G_REGEX_RAW, 0))
            return signatures[i].kind;
    g_autofree char *target = atomic_file_target(path);
    return g_regex_match_simple(source_names, target, G_REGEX_RAW, 0) ? FILE_SOURCE : FILE_UNKNOWN;
}

const char *file_kind_name(FileKind kind) {
    static const char *const names[] = {
        [FILE_UNKNOWN] = "a file",
        [FILE_RESULTS] = "results",
        [FILE_PAGE] = "a web page",
        [FILE_PROFILE] = "a profile",
        [FILE_CALLGRIND] = "a Callgrind or Cachegrind profile",
        [FILE_HEAP_PROFILE] = "a Massif or DHAT profile",
        [FILE_CPU_MODEL] = "a CPU model",
        [FILE_HISTORY] = "a history",
        [FILE_DATABASE] = "a database",
        [FILE_PERF_DATA] = "a recording of perf",
        [FILE_SUITE] = "a suite of benchmarks",
        [FILE_SUPPRESSIONS] = "a suppression file",
        [FILE_PROGRAM] = "a program or library",
        [FILE_SCRIPT] = "a script",
        [FILE_SOURCE] = "source code",
    };
    return names[kind];
}
