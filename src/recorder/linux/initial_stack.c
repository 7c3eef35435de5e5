#include "recorder/linux/initial_stack.h"

#include "recorder/core/active_tools.h"
#include "recorder/linux/sys.h"

#include <string.h>

enum { RANDOM_BYTES = 16, STACK_ALIGNMENT_BYTES = 16 };
// In a fixed layout, the sizes of these two parts are rounded up to more than they usually need.
enum { FIXED_STRING_BYTES = 64 * 1024, FIXED_VECTOR_BYTES = 16 * 1024 };

static const char platform[] = ARCH_PLATFORM;

static unsigned argument_count(const ProgramLaunch *launch, const Program *program) {
    // A program started with no arguments gets one empty one.
    unsigned given = (unsigned)max_u64(launch->argument_count, 1);
    return program->script_word_count ? program->script_word_count + given - 1 : given;
}

static const char *argument(const ProgramLaunch *launch, const Program *program, unsigned index) {
    unsigned words = program->script_word_count;
    if (index < words) return program->script_words[words - 1 - index];
    return launch->argument_count ? launch->arguments[words ? index - words + 1 : index] : "";
}

static bool is_passed_on(uint64_t type) {
    enum { RSEQ_FEATURE_SIZE = 27, RSEQ_ALIGN = 28 };
    if (!arch_passes_auxiliary(type)) return false;
    if (type == AT_SYSINFO_EHDR) return !tools_clock_keeper();
    // Only newer kernels have these two.
    return !tool_needs.fixes_stack_layout || (type != RSEQ_FEATURE_SIZE && type != RSEQ_ALIGN);
}

typedef struct {
    GuestAddress strings, platform, random, vectors;
} StackLayout;

static StackLayout lay_out(const ProgramLaunch *launch, const Program *program) {
    enum { TOP_PADDING_BYTES = 8 };
    enum { FIXED_WORDS = 5 }; // argc, the ends of two lists, and the two words of AT_NULL
    uint64_t string_bytes = strlen(launch->file) + 1 + TOP_PADDING_BYTES, words = FIXED_WORDS;
    for (unsigned i = 0; i < argument_count(launch, program); i++, words++)
        string_bytes += strlen(argument(launch, program, i)) + 1;
    for (char **entry = launch->environment; *entry; entry++, words++)
        string_bytes += strlen(*entry) + 1;
    for (const Elf64_auxv_t *entry = launch->auxiliary; entry->a_type != AT_NULL; entry++)
        if (is_passed_on(entry->a_type)) words += 2;
    bool is_fixed = tool_needs.fixes_stack_layout;
    StackLayout layout = {.strings = ARCH_STACK_TOP -
                                     round_up(string_bytes, is_fixed ? FIXED_STRING_BYTES : 1)};
    layout.platform = round_down(layout.strings, STACK_ALIGNMENT_BYTES) - sizeof platform;
    layout.random = layout.platform - RANDOM_BYTES;
    layout.vectors =
        round_down(layout.random - round_up(8 * words, is_fixed ? FIXED_VECTOR_BYTES : 1),
                   STACK_ALIGNMENT_BYTES);
    return layout;
}

uint64_t initial_stack_bytes(const ProgramLaunch *launch, const Program *program) {
    return ARCH_STACK_TOP - lay_out(launch, program).vectors;
}

static uint64_t auxiliary_value(const Elf64_auxv_t *own, const Program *program,
                                const LoadedImage *image, const StackLayout *layout) {
    switch (own->a_type) {
    case AT_PHDR:
        return image->program_headers;
    case AT_PHNUM:
        return program->image.header.e_phnum;
    case AT_ENTRY:
        return image->entry;
    case AT_BASE:
        return image->interpreter_base;
    case AT_SYSINFO_EHDR:
        return image->vdso;
    case AT_PLATFORM:
        return layout->platform;
    case AT_RANDOM:
        memcpy((void *)layout->random, (const void *)own->a_un.a_val, RANDOM_BYTES);
        return layout->random;
    default:
        return arch_auxiliary_value(own->a_type, own->a_un.a_val);
    }
}

static GuestAddress put_string(GuestAddress *at, const char *text) {
    GuestAddress start = *at;
    *at = (GuestAddress)mempcpy((void *)start, text, strlen(text) + 1);
    return start;
}

InitialStack initial_stack_build(Thread *thread, const ProgramLaunch *launch,
                                 const Program *program, const LoadedImage *image) {
    StackLayout layout = lay_out(launch, program);
    InitialStack stack = {.pointer = layout.vectors, .arguments.start = layout.strings};
    uint64_t *word = (uint64_t *)layout.vectors;
    GuestAddress text = layout.strings;
    *word++ = argument_count(launch, program);
    for (unsigned i = 0; i < argument_count(launch, program); i++)
        *word++ = put_string(&text, argument(launch, program, i));
    *word++ = 0;
    stack.arguments.end = stack.environment.start = text;
    for (char **entry = launch->environment; *entry; entry++) *word++ = put_string(&text, *entry);
    *word++ = 0;
    stack.environment.end = text;
    GuestAddress file_name = put_string(&text, launch->file);
    memcpy((void *)layout.platform, platform, sizeof platform);

    stack.auxiliary.start = (GuestAddress)word;
    for (const Elf64_auxv_t *own = launch->auxiliary; own->a_type != AT_NULL; own++) {
        if (!is_passed_on(own->a_type)) continue;
        *word++ = own->a_type;
        *word++ =
            own->a_type == AT_EXECFN ? file_name : auxiliary_value(own, program, image, &layout);
    }
    stack.auxiliary.end = (GuestAddress)(word + 2); // the stack is zero there: AT_NULL
    TOOLS_CALL(fill_random, thread, layout.random, RANDOM_BYTES);
    return stack;
}
