#include "recorder/tools/common/program_description.h"

#include "recorder/linux/sys.h"

#include <limits.h>
#include <string.h>

// Returns the new size of the text.
static uint32_t add_word(char *text, uint32_t text_bytes, const char *word) {
    size_t room_bytes = PROGRAM_DESCRIPTION_BYTES - text_bytes;
    if (!room_bytes) return text_bytes;
    size_t word_bytes = min_u64(strlen(word), room_bytes - 1);
    *(char *)mempcpy(text + text_bytes, word, word_bytes) = 0;
    return text_bytes + (uint32_t)word_bytes + 1;
}

static bool is_wanted(const WantedVariables *wanted, const char *assignment) {
    size_t name_bytes = (size_t)(strchrnul(assignment, '=') - assignment);
    for (const char *at = wanted->names; (at = strchr(at, '{')); at++)
        if (name_bytes && strncmp(at + 1, assignment, name_bytes) == 0 && at[1 + name_bytes] == '}')
            return true;
    return false;
}

uint32_t program_describe(const ProgramLaunch *launch, const WantedVariables *wanted,
                          char text[PROGRAM_DESCRIPTION_BYTES]) {
    char folder[PATH_MAX];
    uint32_t size_bytes =
        add_word(text, 0, SYS(SYS_getcwd, folder, sizeof folder) > 0 ? folder : ".");
    for (char **assignment = launch->environment; *assignment; assignment++)
        if (is_wanted(wanted, *assignment)) size_bytes = add_word(text, size_bytes, *assignment);
    size_bytes = add_word(text, size_bytes, "");
    size_bytes = add_word(text, size_bytes, launch->file);
    for (unsigned i = 1; i < launch->argument_count; i++)
        size_bytes = add_word(text, size_bytes, launch->arguments[i]);
    return size_bytes;
}
