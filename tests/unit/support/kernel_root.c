#include "kernel_root.h"

#include <glib.h>

char *kernel_root_new(const char *const files[][2], size_t count) {
    char *root = g_dir_make_tmp(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(root, files[i][0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        g_assert_true(g_file_set_contents_full(path, files[i][1], -1, 0, 0600, NULL));
    }
    g_setenv("MISSCOPE_KERNEL_ROOT", root, TRUE);
    return root;
}
