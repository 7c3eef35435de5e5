// Reads a made-up /proc/kcore.
#include "symbols/kernel_memory.h"

#include <elf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#define TEXT UINT64_C(0xffffffffc0000000)

enum { PAGE = 4096 };

// A page of code, an unmapped page, and a page of data.
typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr note, load;
    uint8_t pages[3][PAGE];
} Core;

static KernelMemory *open_core(uint16_t type, size_t size_bytes) {
    Core core = {
        {.e_ident = ELFMAG "\2", type, EM_AARCH64, .e_phoff = offsetof(Core, note), .e_phnum = 2},
        {PT_NOTE, .p_vaddr = TEXT, .p_filesz = PAGE},
        .load = {PT_LOAD, .p_offset = offsetof(Core, pages), TEXT, .p_filesz = sizeof core.pages},
    };
    for (int i = 0; i < PAGE; i++) core.pages[0][i] = core.pages[2][i] = (uint8_t)i;
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp(NULL, &path, NULL);
    g_assert_cmpint(write(descriptor, &core, size_bytes), ==, (ssize_t)size_bytes);
    close(descriptor);
    KernelMemory *memory = kernel_memory_open(path);
    unlink(path);
    return memory;
}

static void test_functions(void) {
    KernelMemory *memory = open_core(ET_CORE, sizeof(Core));
    g_assert_cmpstr(kernel_memory_architecture(memory), ==, "aarch64");
    g_assert_true(memcmp(kernel_memory_function(memory, TEXT + 5, TEXT + 8), "\5\6\7", 3) == 0);
    g_assert_null(kernel_memory_function(memory, TEXT + 5, TEXT + 9)); // more than was kept
    g_assert_null(kernel_memory_function(memory, TEXT - 1, TEXT + 8));
    g_assert_null(kernel_memory_function(memory, TEXT + 3 * PAGE - 4, TEXT + 3 * PAGE + 1));
    g_assert_null(kernel_memory_function(memory, TEXT + 100, TEXT + 2 * PAGE + 8));
    kernel_memory_free(memory);
}

static void test_other_files(void) {
    g_assert_null(open_core(ET_EXEC, sizeof(Core)));
    g_assert_null(open_core(ET_CORE, offsetof(Core, load)));
    g_assert_null(kernel_memory_open("/dev/null")); // as in a container
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel-memory/functions", test_functions);
    g_test_add_func("/kernel-memory/other-files", test_other_files);
    return g_test_run();
}
