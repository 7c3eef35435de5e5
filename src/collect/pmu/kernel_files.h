// The kernel's descriptions of itself, in /sys and /proc/sys. With MISSCOPE_KERNEL_ROOT=FOLDER they
// are read from under that folder, so that tests can describe other machines.
#pragma once

#include <glib.h>
#include <stdbool.h>

// A small file's text with no surrounding space; or NULL, with errno set.
G_GNUC_PRINTF(1, 2) char *kernel_file_read(const char *path_format, ...);

// A folder's names, sorted; or NULL, with errno set.
G_GNUC_PRINTF(1, 2) GStrv kernel_folder_list(const char *path_format, ...);

// Lists of CPUs are GArrays of int, rising, with each CPU once.
enum { CPU_LIST_LIMIT = 1 << 16 };

// From text such as "0-3,8". NULL for NULL, and for anything that is no such list.
GArray *cpu_list_parse(const char *text);
GArray *cpu_list_online(void);
bool cpu_list_has(const GArray *cpus, int cpu);
