#include "regress/outside_files.h"

#include "base/text_file.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_SCRIPT_BYTES = 256 << 10,
    MOST_SCRIPTS = 32,
    // The limits of a search of the tree for programs that the run command does not name.
    MOST_TREE_ENTRIES = 50000,
    MOST_TREE_PROGRAMS = 64,
};

typedef struct {
    const SlotView *view;
    char *inside; // the workspace's folder, with a slash at the end
    OutsideFiles found;
    bool is_in_run;          // the text at hand belongs to the run, and not to the build
    bool runs_own_program;   // the run names a program that is in the workspace
    GQueue texts;            // commands and scripts that have yet to be read
    GHashTable *scripts;     // the paths of those that have been queued
    GPtrArray *programs;     // ELF files that the run uses
    GPtrArray *linker_words; // the build's -L and -l
} FileSearch;

// A job may see its slot at the path of another.
static char *real_path(const SlotView *view, const char *path) {
    g_autofree char *seen = g_canonicalize_filename(path, view->working_folder);
    if (!view->mount_point || !g_str_has_prefix(seen, view->mount_point))
        return g_steal_pointer(&seen);
    return g_strconcat(view->mounted_folder, seen + strlen(view->mount_point), NULL);
}

static bool is_executable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;
}

char *outside_file_path(const SlotView *view, const char *name) {
    if (strchr(name, '/')) return real_path(view, name);
    const char *list = g_environ_getenv(view->environment, "PATH");
    g_auto(GStrv) folders = g_strsplit(list ? list : "/bin:/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *seen = g_build_filename(*folder, name, NULL);
        g_autofree char *path = real_path(view, seen);
        if (is_executable(path)) return g_steal_pointer(&path);
    }
    return NULL;
}

bool outside_file_is_compiler(const char *name) {
    static GRegex *compiler;
    if (g_once_init_enter(&compiler))
        g_once_init_leave(
            &compiler, g_regex_new("(^|[/-])(g?cc|[cg]\\+\\+|clang(\\+\\+)?|gfortran|rustc|go|ghc|"
                                   "javac?|node|python|ruby|perl)[-.0-9]*$",
                                   G_REGEX_RAW, 0, NULL));
    return g_regex_match(compiler, name, 0, NULL);
}

static bool is_library(const char *name) {
    return g_str_has_suffix(name, ".a") || g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

static bool is_elf(const char *path) {
    int cause;
    g_autoptr(GString) start = text_file_bytes(path, SELFMAG, &cause);
    return !cause && g_str_has_prefix(start->str, ELFMAG);
}

// Notes a regular file, unless it is in the workspace.
static void add_file(FileSearch *search, const char *name, bool is_used) {
    g_autofree char *path = outside_file_path(search->view, name);
    if (!path || g_str_has_prefix(path, search->inside) || strpbrk(path, "\t\n") ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    const char *key = strchr(name, '/') ? path : name;
    if (is_used) g_hash_table_add(search->found.used, g_strdup(key));
    if (search->is_in_run) g_hash_table_add(search->found.seen, g_strdup(key));
}

// Queues a shell script or a Makefile. Of another script, only the interpreter is of interest.
static void add_script(FileSearch *search, const char *path) {
    if (g_hash_table_size(search->scripts) >= MOST_SCRIPTS ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_hash_table_add(search->scripts, g_strdup(path)))
        return;
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, MOST_SCRIPT_BYTES, &cause);
    if (cause) return;
    bool is_shell = g_str_has_suffix(path, ".sh") || g_str_has_suffix(path, "akefile");
    if (g_str_has_prefix(bytes->str, "#!")) {
        char *interpreter = g_strstrip(g_strndup(bytes->str + 2, strcspn(bytes->str + 2, "\n")));
        is_shell |= g_regex_match_simple("\\b(ba|da|k|z)?sh\\b", interpreter, G_REGEX_RAW, 0);
        g_queue_push_tail(&search->texts, interpreter);
    }
    if (is_shell) g_queue_push_tail(&search->texts, g_strdup(bytes->str));
}

static void read_word(FileSearch *search, const char *word, bool is_command) {
    if (!search->is_in_run && (g_str_has_prefix(word, "-l") || g_str_has_prefix(word, "-L")))
        g_ptr_array_add(search->linker_words, g_strdup(word));
    if (!*word || *word == '-') return;
    bool is_used = is_command || outside_file_is_compiler(word);
    // Any other bare word is an argument, even if some command has that name.
    bool is_in_path = is_used && !strchr(word, '/');
    g_autofree char *path =
        is_in_path ? outside_file_path(search->view, word) : real_path(search->view, word);
    if (!path) return;
    bool is_inside = g_str_has_prefix(path, search->inside);
    bool is_code =
        is_executable(path) || (is_library(word) && g_file_test(path, G_FILE_TEST_IS_REGULAR));
    if (is_code) add_file(search, is_in_path ? word : path, is_used || is_library(word));
    if (is_code && is_elf(path)) {
        if (!search->is_in_run || !(is_used || is_inside)) return;
        g_ptr_array_add(search->programs, g_steal_pointer(&path));
        search->runs_own_program |= is_inside;
    } else if (is_code || g_str_has_suffix(word, ".sh")) {
        add_script(search, path);
    }
}

static gboolean append_variable(const GMatchInfo *match, GString *result, void *environment) {
    g_autofree char *name = g_match_info_fetch(match, 1);
    const char *value = g_environ_getenv(environment, name && *name ? name : "HOME");
    g_string_append(result, value ? value : "$");
    return FALSE;
}

// Replaces $NAME, ${NAME} and a leading ~ as the job's shell would.
static char *expand(const FileSearch *search, const char *word) {
    static GRegex *variable;
    if (g_once_init_enter(&variable))
        g_once_init_leave(&variable, g_regex_new("\\$\\{?(\\w+)\\}?|^~", G_REGEX_RAW, 0, NULL));
    char *expanded = g_regex_replace_eval(variable, word, -1, 0, 0, append_variable,
                                          search->view->environment, NULL);
    return expanded ? expanded : g_strdup(word);
}

// A simple command: assignments, the program and its arguments.
static void read_command(FileSearch *search, const char *command) {
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL)) return;
    bool is_command = true;
    for (char **typed = words; *typed; typed++) {
        const char *equals = strchr(*typed, '=');
        g_autofree char *word = expand(search, equals ? equals + 1 : *typed);
        read_word(search, word, is_command && !equals);
        is_command &= equals || g_str_equal(word, "exec") || g_str_equal(word, "env");
        if (!search->is_in_run || typed == words || !g_str_equal(typed[-1], "cd")) continue;
        g_autofree char *folder = real_path(search->view, word);
        if (!g_str_has_prefix(folder, search->inside))
            g_hash_table_add(search->found.seen, g_steal_pointer(&folder));
    }
}

// Reads the queued texts, and the scripts that they lead to. It cuts a text at every character that
// can end a command, also within quotes. Such a piece does not parse, and is passed over.
static void read_texts(FileSearch *search) {
    while (search->texts.length) {
        g_autofree char *text = g_queue_pop_head(&search->texts);
        for (char *rest = text, *command; (command = strsep(&rest, ";&|()`\n"));)
            read_command(search, g_strdelimit(command, "\\", ' '));
    }
}

// What a program prints, or "" if it cannot be run.
static char *output_of(const FileSearch *search, char **words) {
    g_autofree char *folder = real_path(search->view, ".");
    char *output = NULL;
    g_spawn_sync(folder, words, search->view->environment,
                 G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
                 NULL, NULL, NULL);
    return output ? output : g_strdup("");
}

// Shared libraries are found from the programs that use them. This is for static ones.
static void add_archive(FileSearch *search, const char *library) {
    g_autofree char *name =
        *library == ':' ? g_strdup(library + 1) : g_strconcat("lib", library, ".a", NULL);
    for (guint i = 0; i < search->linker_words->len; i++) {
        const char *word = search->linker_words->pdata[i];
        g_autofree char *path = g_build_filename(word + 2, name, NULL);
        if (word[1] == 'L' && word[2]) add_file(search, path, true);
    }
    g_autofree char *option = g_strconcat("-print-file-name=", name, NULL);
    g_autofree char *path = output_of(search, (char *[]){"/usr/bin/cc", option, NULL});
    if (*path == '/') add_file(search, g_strchomp(path), true);
}

static void read_build(FileSearch *search, const char *build) {
    // A build system runs these without naming them. The first have no marker, since nearly every
    // language links with them.
    static const struct {
        const char *marker, *commands;
    } implied[] = {{".", "cc; c++; as; ld"}, {"Cargo.toml", "rustc"},
                   {"go.mod", "go"},         {"pom.xml", "java"},
                   {"build.gradle", "java"}, {"build.gradle.kts", "java"}};
    static const char *const makefiles[] = {"GNUmakefile", "Makefile", "makefile"};
    g_queue_push_tail(&search->texts, g_strdup(build));
    for (size_t i = 0; i < G_N_ELEMENTS(implied); i++) {
        g_autofree char *marker = real_path(search->view, implied[i].marker);
        if (g_file_test(marker, G_FILE_TEST_EXISTS))
            g_queue_push_tail(&search->texts, g_strdup(implied[i].commands));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(makefiles); i++) {
        g_autofree char *path = real_path(search->view, makefiles[i]);
        add_script(search, path);
    }
    for (char **variable = search->view->environment; *variable; variable++)
        if (g_regex_match_simple("^(CC|CXX|FC|LD|RUSTC|LDFLAGS|LDLIBS|LIBS)=", *variable,
                                 G_REGEX_RAW, 0))
            g_queue_push_tail(&search->texts, g_strdup(strchr(*variable, '=') + 1));
    read_texts(search);
    g_autoptr(GHashTable) libraries = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < search->linker_words->len; i++) {
        char *word = search->linker_words->pdata[i];
        if (word[1] == 'l' && word[2] && g_hash_table_add(libraries, word))
            add_archive(search, word + 2);
    }
}

// For a run such as `make bench`, which does not say which of the build's programs it starts.
static void add_programs_in_tree(FileSearch *search) {
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, real_path(search->view, "."));
    guint entries = 0;
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(GDir) folder = g_dir_open(folders->pdata[i], 0, NULL);
        for (const char *name; folder && (name = g_dir_read_name(folder));) {
            if (++entries > MOST_TREE_ENTRIES || search->programs->len >= MOST_TREE_PROGRAMS)
                return;
            g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
            struct stat status;
            if (lstat(path, &status) != 0) continue;
            if (S_ISDIR(status.st_mode))
                g_ptr_array_add(folders, g_steal_pointer(&path));
            else if (S_ISREG(status.st_mode) && status.st_mode & S_IXUSR && is_elf(path))
                g_ptr_array_add(search->programs, g_steal_pointer(&path));
        }
    }
}

// ldd writes "\tlibc.so.6 => /lib/libc.so.6 (0x7f...)", and for the loader only the path.
static void add_shared_libraries(FileSearch *search) {
    if (!search->programs->len) return;
    g_ptr_array_insert(search->programs, 0, g_strdup("ldd"));
    g_ptr_array_add(search->programs, NULL);
    g_autofree char *listing = output_of(search, (char **)search->programs->pdata);
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => "), *address = g_strrstr(line, " (0x");
        if (*line != '\t' || !address) continue;
        *address = '\0';
        const char *path =
            arrow && arrow + strlen(" => ") <= address ? arrow + strlen(" => ") : line + 1;
        if (strchr(path, '/')) add_file(search, path, true);
    }
}

static GHashTable *name_set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

OutsideFiles outside_files_find(const Workspace *workspace, const SlotView *view, const char *build,
                                const char *run) {
    g_autofree char *inside = g_strconcat(workspace_folder(workspace), "/", NULL);
    g_autoptr(GHashTable) scripts = name_set_new();
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) linker_words = g_ptr_array_new_with_free_func(g_free);
    FileSearch search = {view,
                         inside,
                         {name_set_new(), name_set_new()},
                         .scripts = scripts,
                         .programs = programs,
                         .linker_words = linker_words};
    if (build) read_build(&search, build);
    search.is_in_run = true;
    g_hash_table_remove_all(scripts);
    g_queue_push_tail(&search.texts, g_strdup(run));
    read_texts(&search);
    if (build && !search.runs_own_program) add_programs_in_tree(&search);
    add_shared_libraries(&search);
    return search.found;
}

void outside_files_clear(OutsideFiles *files) {
    g_clear_pointer(&files->used, g_hash_table_unref);
    g_clear_pointer(&files->seen, g_hash_table_unref);
}
