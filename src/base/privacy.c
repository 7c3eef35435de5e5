#include "base/privacy.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { EVERYONE = S_IRWXG | S_IRWXO };

// The classes of a copy whose members all have the permission `wanted` (S_IROTH or S_IXOTH) on this
// file. If the two files' groups differ, a member of either class of the copy may be in either
// class of this file.
static mode_t classes_with_permission(const char *path, mode_t wanted, gid_t group) {
    struct stat status;
    if (stat(path, &status) != 0) return EVERYONE;
    // An access list can deny anyone, and the mode then shows only the most that it grants.
    if (getxattr(path, ACCESS_LIST_ATTRIBUTE, NULL, 0) > 0) return 0;
    bool group_may = status.st_mode & (wanted << 3), others_may = status.st_mode & wanted;
    if (status.st_gid != group) return group_may && others_may ? EVERYONE : 0;
    return (group_may ? S_IRWXG : 0U) | (others_may ? S_IRWXO : 0U);
}

static mode_t classes_that_enter(const char *folder, gid_t group) {
    mode_t classes = EVERYONE;
    g_autofree char *path = realpath(folder, NULL);
    for (char *last_slash; path && (last_slash = strrchr(path, '/')); *last_slash = '\0')
        classes &= classes_with_permission(path, S_IXOTH, group);
    return classes;
}

mode_t privacy_of_copy(const char *source, const char *folder, gid_t group) {
    g_autofree char *real_source = realpath(source, NULL);
    if (!real_source) return EVERYONE;
    g_autofree char *source_folder = g_path_get_dirname(real_source);
    mode_t kept_from_source = ~classes_that_enter(source_folder, group);
    mode_t newly_admitted = kept_from_source & classes_that_enter(folder, group);
    return classes_with_permission(real_source, S_IROTH, group) & ~newly_admitted;
}
