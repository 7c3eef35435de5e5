// Starts the recorder in place of a program, as trace/arena.h describes.
#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/definitions.h"
#include "recorder/core/dispatch.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/arena_mapping.h"
#include "recorder/linux/clone.h"
#include "recorder/linux/exec.h"
#include "recorder/linux/loader.h"
#include "recorder/linux/memory_layout.h"
#include "recorder/linux/sys.h"

#include <stdio.h>
#include <string.h>

static char **own_arguments;
static RecorderLaunch own_launch;
static ProgramLaunch launch;

// Ends the thread's life in the program before, if there was one, and begins it in this one.
static void announce_exec(Thread *thread) {
    const SlotControl *control = thread->ring.control;
    ExecEvent event = {
        .definitions_slot = ring_claim_slot(),
        .syscalls = control->syscalls,
        .old_tid = control->tid,
    };
    memcpy(event.old_name, control->name, sizeof event.old_name);
    definitions_open((uint32_t)event.definitions_slot);
    thread_send_event(thread, EVENT_EXEC, &event, sizeof event);
    ring_publish_now(&thread->ring);
}

static void start_program(void *argument) {
    Thread *thread = argument;
    ToolCarried carried[RUN_MAX_TOOLS];
    bool is_first = !exec_arrive(thread, carried);
    memory_layout_survey(own_arguments);
    announce_exec(thread);
    modes_begin_program(thread);
    cache_init();
    tools_before_load(thread, &launch, carried);
    host_files_arrive(thread, own_arguments[0], &own_launch, is_first);
    load_program(thread, &launch);
    thread_begin(thread);
    TOOLS_CALL(after_load, thread, &launch);
    signals_init(thread);
    clone_init(dispatch);
    arch_leave_library();
    recorder.program_has_started = true;
    dispatch(thread);
}

static bool read_launch(const char *text) {
    // NOLINTNEXTLINE(cert-err34-c): only misscope writes these numbers
    return sscanf(text, RECORDER_LAUNCH_FORMAT, RECORDER_LAUNCH_FIELDS(&own_launch)) ==
           RECORDER_LAUNCH_FIELD_COUNT;
}

int main(int argc, char **argv) {
    if (argc < 3 || !read_launch(argv[1]) || own_launch.argument_count > (unsigned)argc - 3 ||
        !arena_mapping_open(own_launch.arena_fd)) {
        fputs("This is a part of misscope. Run `misscope stat -- PROGRAM` instead.\n", stderr);
        return STATUS_FAILED;
    }
    own_arguments = argv;
    launch.fd = own_launch.program_fd;
    launch.file = argv[2];
    launch.arguments = argv + 3;
    launch.argument_count = own_launch.argument_count;
    launch.environment = launch.arguments + launch.argument_count;
    // The auxiliary vector follows two lists that each end in NULL: the arguments, and the
    // recorder's own environment, which is only RECORDER_ENVIRONMENT.
    char **own_environment = argv + argc + 1;
    launch.auxiliary = (const Elf64_auxv_t *)(own_environment + 1 + 1);

    const char *problem = arch_init();
    if (!problem) {
        tools_configure();
        problem = arch_show_processor(tool_needs.processor);
    }
    if (problem) recorder_fail(STATUS_FAILED, "%s", problem);
    Thread *thread = thread_new(own_launch.slot);
    arch_install_context(&thread->context);
    arch_call_on_stack(start_program, thread,
                       (char *)thread_stack_bottom(thread) + THREAD_STACK_BYTES);
}
