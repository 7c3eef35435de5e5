// The little of the JVM Tool Interface that the agent uses. Its specification fixes these numbers
// and layouts for every JVM, so misscope can be built without a JDK.
#pragma once

#include <stdint.h>

// Both a JVM and an environment of the interface begin with a pointer to a table of functions.
// Those return 0 for success.
typedef struct {
    void *const *functions;
} JvmInterface;

typedef struct JavaMethod *MethodId;
typedef struct JavaClass *ClassHandle;

enum { JVM_GET_ENVIRONMENT = 6, JVMTI_VERSION_1 = 0x30010000 };
typedef int GetEnvironment(JvmInterface *jvm, JvmInterface **environment, int32_t version);

// The specification counts the functions from 1.
#define JVMTI(environment, Function, ...)                                                          \
    ((Function *)(environment)->functions[NUMBER_OF_##Function - 1])(environment, __VA_ARGS__)

enum {
    NUMBER_OF_SetEventNotificationMode = 2,
    NUMBER_OF_Deallocate = 47,
    NUMBER_OF_GetClassSignature = 48,
    NUMBER_OF_GetSourceFileName = 50,
    NUMBER_OF_GetMethodName = 64,
    NUMBER_OF_GetMethodDeclaringClass = 65,
    NUMBER_OF_GetLineNumberTable = 70,
    NUMBER_OF_SetEventCallbacks = 122,
    NUMBER_OF_GenerateEvents = 123,
    NUMBER_OF_AddCapabilities = 142,
};

enum {
    EVENT_FIRST = 50, // the callbacks are an array from this event on
    EVENT_VM_INIT = 50,
    EVENT_COMPILED_METHOD_LOAD = 68,
    EVENT_COMPILED_METHOD_UNLOAD = 69,
    EVENT_DYNAMIC_CODE_GENERATED = 70,
};

// In the first word of Capabilities.
enum {
    CAN_GET_SOURCE_FILE_NAME = 1 << 11,
    CAN_GET_LINE_NUMBERS = 1 << 12,
    CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS = 1 << 27,
};

typedef struct {
    uint32_t words[4];
} Capabilities;

typedef struct {
    int64_t first_bytecode;
    int32_t line;
} LineEntry;

typedef int SetEventNotificationMode(JvmInterface *, int enabled, int event, void *thread, ...);
typedef int Deallocate(JvmInterface *, void *memory);
typedef int GetClassSignature(JvmInterface *, ClassHandle, char **signature, char **generic);
typedef int GetSourceFileName(JvmInterface *, ClassHandle, char **name);
typedef int GetMethodName(JvmInterface *, MethodId, char **name, char **signature, char **generic);
typedef int GetMethodDeclaringClass(JvmInterface *, MethodId, ClassHandle *);
typedef int GetLineNumberTable(JvmInterface *, MethodId, int32_t *count, LineEntry **entries);
typedef int SetEventCallbacks(JvmInterface *, void *const *callbacks, int32_t size_bytes);
typedef int GenerateEvents(JvmInterface *, int event);
typedef int AddCapabilities(JvmInterface *, const Capabilities *);

// HotSpot passes a list of these with each compiled method.
typedef struct CompilerRecord {
    int32_t kind, major_version, minor_version;
    const struct CompilerRecord *next;
} CompilerRecord;

enum { COMPILER_RECORD_INLINING = 2 };

// The methods that are running in the code that ends at `end`, innermost first.
typedef struct {
    const char *end;
    int32_t count;
    const MethodId *methods;
    const int32_t *bytecodes; // the offset in each; negative at its entry
} InlinedFrames;

typedef struct {
    CompilerRecord header;
    int32_t count;
    const InlinedFrames *parts;
} InliningRecord;
