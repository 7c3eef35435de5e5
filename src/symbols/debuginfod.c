#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// It is loaded at run time because it brings libcurl and some thirty other libraries, which would
// slow every start of misscope and be needed on every machine.
#define LIBRARY "libdebuginfod.so.1"
// The portable build can load no library, so it runs the library's command.
#define COMMAND "debuginfod-find"

enum { SILENT_US = 1000000 }; // a download that takes longer is announced

// From elfutils/debuginfod.h. With a `size` of 0, the build id is text. The result is a descriptor,
// or a negated errno.
typedef struct Client Client;
typedef int Finder(Client *client, const char *build_id, int size, char **path);
typedef int ProgressHook(Client *client, long done, long all);

static struct {
    Client *(*begin)(void);
    void (*end)(Client *client);
    void (*set_progress_hook)(Client *client, ProgressHook *hook);
    Finder *find[2]; // by DebuginfodKind
} library;

// The lock is for all that follows. Downloads take turns, so that they are announced in order.
static GMutex lock;
static int lasting_error; // of a server that cannot be reached, which is not waited for again
static struct {
    const char *owner; // NULL once it has been announced
    int64_t began_us;
} download;

static bool load_library(void) {
    if (library.begin) return true;
    void *handle = dlopen(LIBRARY, RTLD_NOW);
    if (!handle) return false;
    library.end = dlsym(handle, "debuginfod_end");
    library.set_progress_hook = dlsym(handle, "debuginfod_set_progressfn");
    library.find[DEBUGINFOD_DEBUG_FILE] = dlsym(handle, "debuginfod_find_debuginfo");
    library.find[DEBUGINFOD_EXECUTABLE] = dlsym(handle, "debuginfod_find_executable");
    library.begin = dlsym(handle, "debuginfod_begin");
    return library.begin != NULL;
}

static int announce(G_GNUC_UNUSED Client *client, G_GNUC_UNUSED long done, G_GNUC_UNUSED long all) {
    if (!download.owner || g_get_monotonic_time() - download.began_us < SILENT_US) return 0;
    g_autofree char *owner = g_strescape(g_steal_pointer(&download.owner), NULL);
    fprintf(stderr, "misscope: asking DEBUGINFOD_URLS for the symbols of %s\n", owner);
    return 0;
}

// Returns 0 or an errno.
static int ask_library(DebuginfodKind kind, const char *build_id, const char *owner, char **path) {
    Client *client = library.begin();
    if (!client) return ENOMEM;
    download.owner = owner;
    download.began_us = g_get_monotonic_time();
    if (isatty(STDERR_FILENO)) library.set_progress_hook(client, announce);
    int fd = library.find[kind](client, build_id, 0, path);
    library.end(client);
    if (fd < 0) return -fd;
    close(fd);
    return 0;
}

// The command ends its complaint with the text of an errno.
static int errno_in(const char *complaint) {
    for (int error = 1; error <= EHWPOISON; error++) {
        g_autofree char *ending = g_strdup_printf(": %s\n", g_strerror(error));
        if (g_str_has_suffix(complaint, ending)) return error;
    }
    return EIO;
}

// Returns 0 or an errno.
static int ask_command(char *command, DebuginfodKind kind, const char *build_id, char **path) {
    char *words[] = {command, kind == DEBUGINFOD_DEBUG_FILE ? "debuginfo" : "executable",
                     (char *)build_id, NULL};
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    g_autofree char *answer = NULL, *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, words, environment, G_SPAWN_DEFAULT, NULL, NULL, &answer, &complaint,
                      &status, NULL))
        return ENOEXEC;
    if (status != 0) return errno_in(complaint);
    *path = g_strchomp(g_steal_pointer(&answer));
    return 0;
}

char *debuginfod_fetch(DebuginfodKind kind, const char *build_id, const char *owner,
                       Warnings *warnings) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!build_id || !urls || !urls[strspn(urls, " ")]) return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autofree char *command = NULL;
    if (!load_library() && !(command = g_find_program_in_path(COMMAND))) {
        warnings_add(warnings,
                     "DEBUGINFOD_URLS is set, but no symbols are downloaded, since " LIBRARY
                     " cannot be loaded and " COMMAND " is not on the PATH; install " COMMAND);
        return NULL;
    }
    char *path = NULL;
    int error = lasting_error;
    if (!error)
        error = command ? ask_command(command, kind, build_id, &path)
                        : ask_library(kind, build_id, owner, &path);
    if (error == ETIME || error == ETIMEDOUT || error == EHOSTUNREACH) lasting_error = error;
    // The addresses are left out, since they can hold a password and profiles are passed on.
    if (error && error != ENOENT)
        warnings_add(warnings, "symbols could not be downloaded from DEBUGINFOD_URLS: %s",
                     g_strerror(error));
    return error ? NULL : path;
}
