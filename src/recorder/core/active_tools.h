// The tools that the host has turned on, as the rest of the recorder calls them. tool.h says when
// each hook is due.
#pragma once

#include "recorder/tool.h"

// Finds and configures the tools that recorder.settings names.
void tools_configure(void);

extern Tool *active_tools[RUN_MAX_TOOLS + 1]; // ending with NULL
extern ToolNeeds tool_needs;

#define FOR_EACH_TOOL_WITH(hook, tool)                                                             \
    for (Tool *const *each = active_tools, *(tool); ((tool) = *each); each++)                      \
        if ((tool)->hook)

// Calls a hook that has no result, in every tool that has it.
#define TOOLS_CALL(hook, ...)                                                                      \
    do {                                                                                           \
        FOR_EACH_TOOL_WITH(hook, called) called->hook(__VA_ARGS__);                                \
    } while (0)

// For the other hooks. Where several tools could answer, the first does.

void tools_before_load(Thread *thread, const ProgramLaunch *launch,
                       const ToolCarried carried[RUN_MAX_TOOLS]);
void tools_before_exec(Thread *thread, ToolCarried carried[RUN_MAX_TOOLS]);
bool tools_want_native_exec(const char *path, GuestAddress arguments);
bool tools_catch_signal(int signal, bool otherwise);
bool tools_absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted);
bool tools_absorb_signal(Thread *thread, const siginfo_t *info);
const char *tools_file_contents(const char *path);
Hook tools_hook_for(const struct Instruction *instruction);

// The tool that has `read_clock_ns`, or NULL.
const Tool *tools_clock_keeper(void);
