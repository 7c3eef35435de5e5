// The jitdump format, in which a runtime lists the code that it compiles, as the Linux source
// describes it in tools/perf/Documentation/jitdump-specification.txt. A file is a header and then
// records. It also has the one record that misscope's JVM agent adds. Texts end with a zero byte.
#pragma once

#include <stdint.h>

// Where Python and the agent write. Other runtimes tell of their file by mapping it.
#define JIT_DUMP_USUAL_PATH "/tmp/jit-%d.dump"

enum {
    JIT_DUMP_MAGIC = 0x4a695444,
    JIT_DUMP_VERSION = 1,
    JIT_DUMP_BY_AGENT = 0x6d697373, // in the header's `writer`
};

typedef struct {
    uint32_t magic, version, size_bytes, machine;
    uint32_t writer; // padding, in the specification
    uint32_t pid;
    uint64_t time, flags;
} JitDumpHeader;

typedef enum {
    // A JitLoad, the name, and the code. From the agent, an empty name says that code is gone.
    JIT_RECORD_LOAD = 0,
    JIT_RECORD_MOVE = 1, // a JitMove
    // It comes before the load. The code's address and a count, of 8 bytes each, and then that many
    // of: an address of 8 bytes, a line and a column of 4, and the file.
    JIT_RECORD_LINES = 2,
    // The agent's, in place of that. The code's address, of 8 bytes, and then in numbers of 4
    // bytes:
    //   a count of methods, and for each: its first line, its name, and its file;
    //   to the end of the record, for each part of the code: the offset at which it ends, a count
    //   of
    //   frames, and for each of those, outermost first: the method's index, and the line.
    JIT_RECORD_INLINED_LINES = JIT_DUMP_BY_AGENT,
} JitRecordKind;

typedef struct {
    uint32_t kind, size_bytes; // with this header
    uint64_t time;
} JitRecordHeader;

typedef struct {
    uint32_t pid, tid;
    uint64_t mapped_address, address, size_bytes, serial;
} JitLoad;

typedef struct {
    uint32_t pid, tid;
    uint64_t mapped_address, old_address, new_address, size_bytes, serial;
} JitMove;
