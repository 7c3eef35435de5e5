// What the portable build does in place of the calls that would load code or data from the system.
// A static glibc can load only the modules of its very own version, and a system may have no
// locales, descriptions of terminals or list of users at all.
//
// cmake/portable.cmake finds each WRAP() here, and has the linker send all calls of that function
// to the wrapper, also those of the libraries. scripts/portable/pack puts the data in place.
#include <fcntl.h>
#include <glib.h>
#include <locale.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

WRAP(void *, dlopen, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int mode) {
    return NULL;
}

// This is how glibc loads iconv's converters and the name services.
WRAP(void *, __libc_dlopen_mode, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int mode) {
    return NULL;
}

// The libraries look users up only to find the home folder where HOME is not set. As in Docker, the
// home of a user who is not in /etc/passwd is the root.
WRAP(int, getpwuid_r, uid_t id, struct passwd *user, char *buffer, size_t size,
     struct passwd **found) {
    *found = NULL;
    FILE *users = fopen("/etc/passwd", "re");
    while (users && fgetpwent_r(users, user, buffer, size, found) == 0 && user->pw_uid != id)
        *found = NULL;
    if (users) fclose(users);
    if (!*found) *user = (struct passwd){"unknown", "", id, getgid(), "", "/", ""};
    *found = user;
    return 0;
}

// Its callers then look the user up by number.
WRAP(int, getpwnam_r, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED struct passwd *user,
     G_GNUC_UNUSED char *buffer, G_GNUC_UNUSED size_t size, struct passwd **found) {
    *found = NULL;
    return 0;
}

WRAP(struct passwd *, getpwuid, uid_t id) {
    static struct passwd user;
    static char buffer[NSS_BUFLEN_PASSWD];
    struct passwd *found;
    __wrap_getpwuid_r(id, &user, buffer, sizeof buffer, &found);
    return found;
}

// A change to the environment that lasts for one call of a library. The measured program must not
// inherit it.
typedef struct {
    char **environment; // the real one
    int folder_fd;
} DataPath;

// Makes `variable` a list of folders with only the one of this name, beside the executable.
static DataPath data_path_begin(const char *variable, const char *name) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = g_path_get_dirname(self ?: "/");
    g_autofree char *folder = g_build_filename(beside, name, NULL);
    const DataPath path = {environ, open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    // The folder's real path may have a colon, which would split the list.
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", path.folder_fd);
    // It is never freed, since another thread may be reading it.
    environ = g_environ_setenv(g_get_environ(), variable, link, TRUE);
    return path;
}

static void data_path_end(DataPath path) {
    environ = path.environment;
    if (path.folder_fd >= 0) close(path.folder_fd);
}

static bool user_asks_for_utf8(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *locale = g_getenv(variables[i]);
        if (locale && *locale) return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

// The user's locale, which is called "", is either the bundled C.utf8 or plain ASCII.
WRAP(char *, setlocale, int category, const char *locale) {
    if (!locale || *locale) return __real_setlocale(category, locale);
    if (!user_asks_for_utf8()) return __real_setlocale(category, "C");
    const DataPath path = data_path_begin("LOCPATH", "locale");
    char *name = __real_setlocale(LC_CTYPE, "C.utf8");
    data_path_end(path);
    return name;
}

// The bundled descriptions of terminals serve where the system has none for TERM.
WRAP(int, setupterm, const char *terminal, int fd, int *problem) {
    enum { SUCCESS = 0 };
    if (__real_setupterm(terminal, fd, problem) == SUCCESS) return SUCCESS;
    const DataPath path = data_path_begin("TERMINFO_DIRS", "terminfo");
    const int result = __real_setupterm(terminal, fd, problem);
    data_path_end(path);
    return result;
}

WRAP(void *, newterm, const char *terminal, FILE *output, FILE *input) {
    void *screen = __real_newterm(terminal, output, input);
    if (screen) return screen;
    const DataPath path = data_path_begin("TERMINFO_DIRS", "terminfo");
    screen = __real_newterm(terminal, output, input);
    data_path_end(path);
    return screen;
}
