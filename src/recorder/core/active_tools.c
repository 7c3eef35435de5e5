#include "recorder/core/active_tools.h"

#include <string.h>

Tool *active_tools[RUN_MAX_TOOLS + 1];
ToolNeeds tool_needs;

static const ToolRequest *request_for(const Tool *tool) {
    const RecorderSettings *settings = &recorder.settings;
    for (uint32_t i = 0; i < settings->tool_count; i++)
        if (strcmp(settings->tools[i].name, tool->name) == 0) return &settings->tools[i];
    return NULL;
}

void tools_configure(void) {
    size_t count = 0, state_bytes = 0;
    tool_needs.fixes_stack_layout = recorder.settings.has_neutral_layout;
    for (Tool *const *row = all_tools; *row; row++) {
        Tool *tool = *row;
        const ToolRequest *request = request_for(tool);
        if (!request) continue;
        active_tools[count++] = tool;
        tool->number = (uint8_t)(request - recorder.settings.tools);
        tool->thread_state_offset = state_bytes;
        state_bytes += (tool->thread_state_bytes + 7) / 8 * 8;
        if (tool->configure)
            tool->configure(recorder.settings.tool_settings + request->settings_offset,
                            &tool_needs);
    }
    if (count != recorder.settings.tool_count)
        recorder_fail(STATUS_FAILED,
                      "the recorder lacks a tool that misscope asked for; the two belong together, "
                      "so build or install misscope again");
    if (state_bytes > THREAD_TOOL_STATE_BYTES)
        recorder_fail(STATUS_FAILED,
                      "the recorder's tools need %zu bytes for each thread, and there are %d; this "
                      "is a bug in misscope",
                      state_bytes, THREAD_TOOL_STATE_BYTES);
}

void tools_before_load(Thread *thread, const ProgramLaunch *launch,
                       const ToolCarried carried[RUN_MAX_TOOLS]) {
    FOR_EACH_TOOL_WITH(before_load, tool) tool->before_load(thread, launch, &carried[tool->number]);
}

void tools_before_exec(Thread *thread, ToolCarried carried[RUN_MAX_TOOLS]) {
    FOR_EACH_TOOL_WITH(before_exec, tool) tool->before_exec(thread, &carried[tool->number]);
}

bool tools_want_native_exec(const char *path, GuestAddress arguments) {
    FOR_EACH_TOOL_WITH(runs_natively, tool) {
        if (tool->runs_natively(path, arguments)) return true;
    }
    return false;
}

bool tools_catch_signal(int signal, bool otherwise) {
    FOR_EACH_TOOL_WITH(catches_signal, tool) return tool->catches_signal(signal);
    return otherwise;
}

bool tools_absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted) {
    FOR_EACH_TOOL_WITH(absorb_fault, tool) {
        if (tool->absorb_fault(thread, info, interrupted)) return true;
    }
    return false;
}

bool tools_absorb_signal(Thread *thread, const siginfo_t *info) {
    FOR_EACH_TOOL_WITH(absorb_signal, tool) {
        if (tool->absorb_signal(thread, info)) return true;
    }
    return false;
}

Hook tools_hook_for(const struct Instruction *instruction) {
    FOR_EACH_TOOL_WITH(hook_for, tool) return tool->hook_for(instruction);
    return (Hook){0};
}

const char *tools_file_contents(const char *path) {
    FOR_EACH_TOOL_WITH(file_contents, tool) {
        const char *contents = tool->file_contents(path);
        if (contents) return contents;
    }
    return NULL;
}

const Tool *tools_clock_keeper(void) {
    FOR_EACH_TOOL_WITH(read_clock_ns, tool) return tool;
    return NULL;
}

void tools_note_result(Thread *thread) {
    TOOLS_CALL(result_given, thread);
}
