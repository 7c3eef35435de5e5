// A command with {flags} and {out} in it. It is split into words once, before anything is filled
// in, and no shell runs it.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TEMPLATE_FLAGS "{flags}"
#define TEMPLATE_OUT "{out}"
#define TEMPLATE_OUT_NAME "out" // what {out} is called within a candidate's folder

// `option` names it in errors.
GStrv template_parse(const char *option, const char *text, GError **error);

// The same for commands that && joins. It adds each to `steps`.
bool template_parse_steps(const char *option, const char *text, GPtrArray *steps, GError **error);

bool template_has(char *const *template, const char *slot);

// A slot within a longer word, as in CFLAGS={flags}, is likely to be read by make or a shell. This
// refuses a flag or path that quoting could not bring through them intact.
bool template_can_take(char *const *template, const char *slot, const char *value, GError **error);

// Whether make and shells read it as it is.
bool template_is_plain(const char *value);

// {flags} alone becomes a word for each flag. Within a word they are quoted for a shell.
GStrv template_fill(char *const *template, char *const *flags, const char *out);
