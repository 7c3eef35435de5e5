// INI files, such as a suite or a CPU model.
//
//     # A comment, which may also start with a semicolon.
//     [section]      # and another
//     key = value
//     key: value
//
// Spaces around names and values, the kind of line end and a byte-order mark make no difference.
// Which sections and keys exist, and whether they may repeat, is for the caller to say. That is why
// this is not GKeyFile, which merges two sections of one name, drops the first of two keys, and
// knows no line numbers.
#pragma once

#include <glib.h>
#include <stdbool.h>

// What the values are, which decides how much of a line may be dropped as decoration.
typedef enum {
    // Words and numbers that a person typed. A comment may follow a value. Double quotes and
    // no-break spaces, which spreadsheets add, are dropped wherever they are.
    INI_WORDS,
    // Some are commands, in which only a shell's rules can tell quotes and comments. So values keep
    // both. A backslash at the end of a line continues it, and a no-break space is a space.
    INI_COMMANDS,
    // misscope wrote them, so each is exactly the rest of its line.
    INI_VERBATIM,
} IniValues;

// A section's header, or a key with its value. The text need not be UTF-8.
typedef struct {
    const char *section;     // NULL before the first header
    const char *key, *value; // NULL for a header
    unsigned number;         // from 1; 0 if the line was not read from text
} IniLine;

typedef struct {
    GArray *lines; // IniLine, in order
    GStringChunk *texts;
} Ini;

// An error is about `*error_line`, or about the whole text if that is 0. It names neither.
Ini *ini_parse(const char *bytes, size_t size_bytes, IniValues values, unsigned *error_line,
               GError **error);

Ini *ini_new(void);
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)

static inline const IniLine *ini_line(const Ini *ini, guint index) {
    return &g_array_index(ini->lines, IniLine, index);
}

// These compare names exactly, and search the whole file. ini_get() gives NULL for an absent key.
const char *ini_get(const Ini *ini, const char *section, const char *key);
void ini_set(Ini *ini, const char *section, const char *key, const char *value);

// Adds a key without looking for it first.
void ini_append(Ini *ini, const char *section, const char *key, const char *value);

// Each section once, with all of its keys, which must all have a section. The caller frees it.
char *ini_to_text(const Ini *ini);

// For a value of INI_COMMANDS that is no command. Cuts off its comment and any quotes around all of
// it, in place, and returns what is left.
char *ini_plain_value(char *value);
