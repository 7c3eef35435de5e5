// libmisscope-jvm.so, which `record --jit` loads into each JVM. It writes the JVM's compiled code
// to a jitdump file as that appears, with its lines and inlined methods. The JVM's own perf map has
// neither, and is written only at exit, when it is too late for call paths and lacks replaced code.
//
// It needs only the C library, and whatever fails in it leaves the JVM running.
#include "symbols/jit_dump_format.h"
#include "symbols/jvm_agent/java_names.h"
#include "symbols/jvm_agent/tool_interface.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Several threads write to it, each record while holding the stream's lock.
static FILE *dump;

// A record's body, gathered in memory since its size goes first.
typedef struct {
    FILE *stream;
    char *bytes;
    size_t size_bytes;
} Body;

static bool body_begin(Body *body) {
    return (body->stream = open_memstream(&body->bytes, &body->size_bytes)) != NULL;
}

static void put_number(FILE *stream, uint32_t number) {
    fwrite(&number, sizeof number, 1, stream);
}

static void body_write(Body *body, JitRecordKind kind) {
    if (fclose(body->stream) == 0) {
        JitRecordHeader header = {kind, (uint32_t)(sizeof header + body->size_bytes), 0};
        flockfile(dump);
        fwrite(&header, sizeof header, 1, dump);
        fwrite(body->bytes, 1, body->size_bytes, dump);
        if (kind == JIT_RECORD_LOAD) fflush(dump);
        funlockfile(dump);
    }
    free(body->bytes);
}

// The name and the code are the caller's to add.
static bool begin_load(Body *body, const void *code, int32_t size_bytes) {
    JitLoad load = {.mapped_address = (uintptr_t)code,
                    .address = (uintptr_t)code,
                    .size_bytes = (uint32_t)size_bytes};
    return body_begin(body) && fwrite(&load, sizeof load, 1, body->stream);
}

// Writes the method's name and, if asked for, its file; each with its zero byte.
static void put_method(FILE *stream, JvmInterface *jvmti, MethodId method, bool with_file) {
    char *name = NULL, *signature = NULL, *class_signature = NULL, *file = NULL;
    ClassHandle class;
    JVMTI(jvmti, GetMethodName, method, &name, &signature, NULL);
    if (JVMTI(jvmti, GetMethodDeclaringClass, method, &class) == 0) {
        JVMTI(jvmti, GetClassSignature, class, &class_signature, NULL);
        if (with_file) JVMTI(jvmti, GetSourceFileName, class, &file);
    }
    if (name && signature && class_signature)
        java_put_method(stream, class_signature, name, signature);
    else
        fputs("[unloaded method]", stream);
    fputc('\0', stream);
    if (file && class_signature) java_put_source_path(stream, class_signature, file);
    if (with_file) fputc('\0', stream);
    char *texts[] = {name, signature, class_signature, file};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) JVMTI(jvmti, Deallocate, texts[i]);
}

typedef struct {
    MethodId id;
    int32_t line_count;
    LineEntry *lines;
} Method;

// Those in one compiled method. Limits on inlining keep them to some hundreds.
typedef struct {
    Method *all;
    uint32_t count;
} Methods;

static uint32_t index_of(const Methods *methods, MethodId id) {
    uint32_t index = 0;
    while (index < methods->count && methods->all[index].id != id) index++;
    return index;
}

static Methods list_methods(JvmInterface *jvmti, const InliningRecord *record) {
    size_t most = 1;
    for (int32_t i = 0; i < record->count; i++) most += (size_t)record->parts[i].count;
    Methods methods = {calloc(most, sizeof(Method)), 0};
    for (int32_t i = 0; methods.all && i < record->count; i++) {
        for (int32_t depth = 0; depth < record->parts[i].count; depth++) {
            MethodId id = record->parts[i].methods[depth];
            if (index_of(&methods, id) < methods.count) continue;
            Method *method = &methods.all[methods.count++];
            method->id = id;
            JVMTI(jvmti, GetLineNumberTable, id, &method->line_count, &method->lines);
        }
    }
    return methods;
}

// 0 if the class has no lines. The table need not be in order.
static uint32_t line_at(const Method *method, int32_t bytecode) {
    const LineEntry *best = NULL;
    for (int32_t i = 0; i < method->line_count; i++) {
        const LineEntry *entry = &method->lines[i];
        if (entry->first_bytecode <= (bytecode < 0 ? 0 : bytecode) &&
            (!best || entry->first_bytecode > best->first_bytecode))
            best = entry;
    }
    return best ? (uint32_t)best->line : 0;
}

static void put_part(FILE *stream, const Methods *methods, const InlinedFrames *part,
                     const char *code) {
    put_number(stream, (uint32_t)(part->end - code));
    put_number(stream, (uint32_t)part->count);
    for (int32_t depth = part->count - 1; depth >= 0; depth--) {
        uint32_t index = index_of(methods, part->methods[depth]);
        put_number(stream, index);
        put_number(stream, line_at(&methods->all[index], part->bytecodes[depth]));
    }
}

static void write_lines(JvmInterface *jvmti, const InliningRecord *record, const char *code) {
    Methods methods = list_methods(jvmti, record);
    Body body;
    if (methods.count && body_begin(&body)) {
        fwrite(&code, sizeof code, 1, body.stream);
        put_number(body.stream, methods.count);
        for (uint32_t i = 0; i < methods.count; i++) {
            put_number(body.stream, line_at(&methods.all[i], 0));
            put_method(body.stream, jvmti, methods.all[i].id, true);
        }
        for (int32_t i = 0; i < record->count; i++)
            put_part(body.stream, &methods, &record->parts[i], code);
        body_write(&body, JIT_RECORD_INLINED_LINES);
    }
    for (uint32_t i = 0; i < methods.count; i++) JVMTI(jvmti, Deallocate, methods.all[i].lines);
    free(methods.all);
}

static void on_method(JvmInterface *jvmti, MethodId method, int32_t size_bytes, const char *code,
                      int32_t map_length, const void *map, const CompilerRecord *record) {
    (void)map_length, (void)map; // the map has only the outermost method
    for (; record; record = record->next)
        if (record->kind == COMPILER_RECORD_INLINING)
            write_lines(jvmti, (const InliningRecord *)record, code);
    Body body;
    if (!begin_load(&body, code, size_bytes)) return;
    put_method(body.stream, jvmti, method, false);
    fwrite(code, 1, (size_t)size_bytes, body.stream);
    body_write(&body, JIT_RECORD_LOAD);
}

// Without this, code that takes its place would have its name until its own is written.
static void on_method_gone(JvmInterface *jvmti, MethodId method, const void *code) {
    (void)jvmti, (void)method;
    Body body;
    if (!begin_load(&body, code, 1)) return;
    fputc('\0', body.stream);
    body_write(&body, JIT_RECORD_LOAD);
}

// The interpreter, and the JVM's stubs.
static void on_other_code(JvmInterface *jvmti, const char *name, const void *code,
                          int32_t size_bytes) {
    (void)jvmti;
    Body body;
    if (!begin_load(&body, code, size_bytes)) return;
    fwrite(name, 1, strlen(name) + 1, body.stream);
    fwrite(code, 1, (size_t)size_bytes, body.stream);
    body_write(&body, JIT_RECORD_LOAD);
}

// Methods that were compiled while the JVM started are told of only on request.
static void on_start(JvmInterface *jvmti, void *jni, void *thread) {
    (void)jni, (void)thread;
    JVMTI(jvmti, GenerateEvents, EVENT_COMPILED_METHOD_LOAD);
}

// Anyone can write in /tmp, so a file or a link that is already there is never opened.
static bool open_dump(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, JIT_DUMP_USUAL_PATH, getpid());
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !(dump = fdopen(fd, "w"))) return false;
    JitDumpHeader header = {JIT_DUMP_MAGIC, JIT_DUMP_VERSION, sizeof header,
                            .writer = JIT_DUMP_BY_AGENT, .pid = (uint32_t)getpid()};
    return fwrite(&header, sizeof header, 1, dump) && fflush(dump) == 0;
}

__attribute__((visibility("default"))) int32_t Agent_OnLoad(JvmInterface *jvm, const char *options,
                                                            void *reserved) {
    (void)options, (void)reserved;
    static void *const callbacks[] = {
        [EVENT_VM_INIT - EVENT_FIRST] = on_start,
        [EVENT_COMPILED_METHOD_LOAD - EVENT_FIRST] = on_method,
        [EVENT_COMPILED_METHOD_UNLOAD - EVENT_FIRST] = on_method_gone,
        [EVENT_DYNAMIC_CODE_GENERATED - EVENT_FIRST] = on_other_code,
    };
    const Capabilities wanted = {{CAN_GET_SOURCE_FILE_NAME | CAN_GET_LINE_NUMBERS |
                                  CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS}};
    GetEnvironment *get_environment = jvm->functions[JVM_GET_ENVIRONMENT];
    JvmInterface *jvmti;
    if (dump || get_environment(jvm, &jvmti, JVMTI_VERSION_1) != 0 ||
        JVMTI(jvmti, AddCapabilities, &wanted) != 0 || !open_dump())
        return 0;
    JVMTI(jvmti, SetEventCallbacks, callbacks, sizeof callbacks);
    for (int i = 0; i < (int)(sizeof callbacks / sizeof *callbacks); i++)
        if (callbacks[i]) JVMTI(jvmti, SetEventNotificationMode, true, EVENT_FIRST + i, NULL);
    return 0;
}
