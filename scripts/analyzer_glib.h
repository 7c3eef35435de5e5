// scripts/tidy.py has clang-tidy read this before every file. The analyzer knows g_malloc(),
// g_new() and g_free(). This tells it what GLib's other common functions do with memory.
#pragma once

// GLib defines five functions to clean up each of its own types. The analyzer calls none of them,
// but every check would walk through them all, for every file. So they are only declared.
#define __GLIB_H_INSIDE__
#include <glibconfig.h>
#pragma push_macro("_GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS")
#undef _GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS
#define _GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS(Type, Parent, cleanup)                                  \
    typedef Type *_GLIB_AUTOPTR_TYPENAME(Type);                                                    \
    void _GLIB_AUTOPTR_FUNC_NAME(Type)(Type **);
#include <glib.h>
#pragma pop_macro("_GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS")

// These return memory that must be freed. The analyzer takes _strdup() for strdup(), but unlike
// that it has no declaration which forbids NULL.
char *_strdup(const char *text);

#undef g_strdup // newer versions of GLib have a macro of their own
#define g_strdup(text) _strdup(g_strdup(text))
#define g_strndup(...) _strdup(g_strndup(__VA_ARGS__))
#define g_strdup_printf(...) _strdup(g_strdup_printf(__VA_ARGS__))
#define g_strdup_vprintf(...) _strdup(g_strdup_vprintf(__VA_ARGS__))
#define g_strconcat(...) _strdup(g_strconcat(__VA_ARGS__))
#define g_strjoinv(...) _strdup(g_strjoinv(__VA_ARGS__))
#define g_build_filename(...) _strdup(g_build_filename(__VA_ARGS__))
#define g_path_get_basename(...) _strdup(g_path_get_basename(__VA_ARGS__))
#define g_path_get_dirname(...) _strdup(g_path_get_dirname(__VA_ARGS__))
#define g_memdup2(...) ((void *)_strdup(g_memdup2(__VA_ARGS__)))

// These change their text in place, and return it.
#define RETURNING_ITS_TEXT(function, text, ...)                                                    \
    ({                                                                                             \
        char *same_text = (text);                                                                  \
        (function)(same_text, ##__VA_ARGS__);                                                      \
        same_text;                                                                                 \
    })
#define g_strchug(text) RETURNING_ITS_TEXT(g_strchug, text)
#define g_strchomp(text) RETURNING_ITS_TEXT(g_strchomp, text)
#define g_strdelimit(text, ...) RETURNING_ITS_TEXT(g_strdelimit, text, __VA_ARGS__)
