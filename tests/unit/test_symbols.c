// Looks up this test's own code, whose names and lines it knows.
#include "profile/builder.h"
#include "symbols/ownership.h"
#include "symbols/perf_map.h"
#include "symbols/symbolizer.h"

#include <glib/gstdio.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uintptr_t address; // in the middle of a call
    uint32_t line, call_line;
} Here;

G_GNUC_NO_INLINE static void note_caller(Here *here, uint32_t line) {
    here->address = (uintptr_t)__builtin_return_address(0) - 1;
    here->line = line;
}

static inline __attribute__((always_inline)) void inner(Here *here) {
    note_caller(here, __LINE__);
}

G_GNUC_NO_INLINE static void outer(Here *here) {
    inner(here), here->call_line = __LINE__;
}

static uint64_t own_address(uintptr_t address) {
    return address - _r_debug.r_map->l_addr;
}

static void test_inline_chain(void) {
    Here here;
    outer(&here);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(profile, NULL);
    CodeFile *file = code_file_open("/proc/self/exe", &(FileIdentity){0});
    uint64_t address = own_address(here.address);
    uint32_t id =
        symbolizer_instruction(symbolizer, file, code_file_symbol(file, address), address);
    const ProfileInstruction *instruction = profile_instruction(profile, id);
    g_assert_true(
        g_str_has_prefix(profile_function(profile, instruction->function)->name, "outer"));
    g_assert_nonnull(profile_code(profile, instruction->function, NULL));
    if (code_file_debug_info(file)) {
        const ProfileLocation *location = profile_location(profile, instruction->location);
        g_assert_cmpstr(profile_function(profile, location->function)->name, ==, "inner");
        g_assert_cmpuint(location->line, ==, here.line);
        g_assert_true(
            g_str_has_suffix(profile_file(profile, location->file)->path, "/test_symbols.c"));
        g_assert_cmpuint(profile_location(profile, location->inlined_at)->line, ==, here.call_line);
    } else {
        g_test_skip("built without -g");
    }
    code_file_free(file);
}

static void assert_names_outer(CodeFile *file, bool expected) {
    code_file_refresh(file);
    const Symbol *symbol = code_file_symbol(file, own_address((uintptr_t)outer));
    g_assert_cmpint(code_file_symbol_matches(file, symbol, "outer"), ==, expected);
    g_assert_cmpint(code_file_problem(file) == NULL, ==, expected);
    code_file_free(file);
}

static void test_files_that_change(void) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *bytes = NULL;
    g_autofree char *path = g_build_filename(folder, "copy", NULL);
    gsize size;
    g_assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
    g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    assert_names_outer(code_file_open(path, &(FileIdentity){.size_bytes = size + 1}), false);
    assert_names_outer(code_file_open(path, &(FileIdentity){.build_id = "00"}), false);

    CodeFile *removed = code_file_open(path, &(FileIdentity){.size_bytes = size});
    g_unlink(path);
    assert_names_outer(removed, true);
    assert_names_outer(code_file_open(path, &(FileIdentity){0}), false);

    g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    CodeFile *overwritten = code_file_open(path, &(FileIdentity){0});
    g_assert_cmpint(truncate(path, 10), ==, 0);
    assert_names_outer(overwritten, false);
    assert_names_outer(code_file_open(path, &(FileIdentity){0}), false);
    g_unlink(path);
    g_rmdir(folder);
}

static void test_names(void) {
    static const char *const demangled[][2] = {
        {"_ZN2ns5parseEPKci", "ns::parse(char const*, int)"},
        {"_ZN2ns5parseEv@plt", "ns::parse()@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(demangled); i++) {
        g_autofree char *name = symbol_demangle(demangled[i][0]);
        g_assert_cmpstr(name, ==, demangled[i][1]);
    }
    static const char *const same[][2] = {
        {"_ZN2ns5parseEPKci", "ns::parse"},
        {"_ZN2ns5parseEPKci", "ns::parse(char const *,int)"},
        {"_ZN2ns5parseEPKci", "_ZN2ns5parseEPKci"},
        {"_ZN2ns5parseEPKci.cold", "ns::parse(char const*, int)"},
        {"_ZN2ns5parseEPKci.cold", "ns::parse"},
        {"_Z3sumIiET_S0_", "sum"},
        {"_Z3sumIiET_S0_", "sum<int>(int)"},
        {"_Z4nameB5cxx11v", "name()"},
        {"parse.part.0", "parse"},
        {"_ZN3BoxIiE3getIiEEvv", "Box::get"},
        {"_ZN3BoxIiEltEi", "Box::operator<"},
        {"_RINvNtCs1234_4demo4work5grindmEB4_", "demo::work::grind"},
        {"_RNvMCs1234_4demoINtB2_5StackhE4push", "demo::Stack::push"},
        {"_RNvXCs1234_4demoINtB2_5StackhENtB2_4Push4push", "demo::Stack::push"},
        {"main.(*Stack[...]).Push", "main.(*Stack).Push"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        g_assert_true(symbol_matches(same[i][0], same[i][1]));
    static const char *const other[][2] = {
        {"_ZN2ns5parseEPKci", "ns::parse(int)"},
        {"_ZN2ns5parseEPKci", "ns"},
        {"_ZN3BoxIiE3getIiEEvv", "Box"},
        {"_ZZ5parsevENKUlvE_clEv", "parse"},
        {"parse_all", "parse"},
        {"_ZN3BoxIiElsEi", "Box::operator<"},
        {"_RINvNtCs1234_4demo4work5grindmEB4_", "demo::work"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(other); i++)
        g_assert_false(symbol_matches(other[i][0], other[i][1]));
}

static void append(int fd, PerfMap *map, const char *text) {
    g_assert_cmpint(write(fd, text, strlen(text)), ==, (ssize_t)strlen(text));
    perf_map_refresh(map);
}

static void test_perf_map(void) {
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    PerfMap *map = perf_map_new(path, 0), *later = perf_map_new(path, time(NULL) + 100);
    append(fd, map, "1000 20 first one\r\n\nnonsense\n5000 0 empty\n0x2000 0x10 sec");
    g_assert_cmpstr(perf_map_find(map, 0x101f)->name, ==, "first one");
    g_assert_null(perf_map_find(map, 0x1020));
    g_assert_null(perf_map_find(map, 0x5000));
    append(fd, map, "ond\n1010 100 third\n");
    g_assert_cmpstr(perf_map_find(map, 0x2000)->name, ==, "second");
    g_assert_cmpstr(perf_map_find(map, 0x101f)->name, ==, "third");
    g_assert_null(perf_map_find(map, 0x1000));
    perf_map_refresh(later);
    g_assert_null(perf_map_find(later, 0x2000));
    perf_map_free(map);
    perf_map_free(later);
    close(fd);
    g_unlink(path);
}

static void test_whose_source(void) {
    static const char *const system[] = {"/usr/share/go-1.19/src/sync/mutex.go",
                                         "/home/a/sdk/go1.22.1/src/runtime/memmove_amd64.s",
                                         "/usr/local/go/src/sort/sort.go",
                                         "internal/sync/mutex.go",
                                         "/home/a/go/pkg/mod/example.org/yaml@v1.2.3/parse.go",
                                         "java/lang/String.java",
                                         "/opt/llvm/lib/clang/17/include/avxintrin.h",
                                         "/home/a/.conan2/p/fmt/p/include/fmt/core.h"};
    static const char *const users[] = {"/home/a/go/src/app/main.go",
                                        "/home/a/app/src/net/dial.go",
                                        "example.org/app/sort/sort.go",
                                        "/home/a/app/internal/parse.go",
                                        "sort.go",
                                        "io/read.c",
                                        "org/app/Main.java",
                                        "/home/a/java/Main.java"};
    for (size_t i = 0; i < G_N_ELEMENTS(system); i++) g_assert_true(source_is_system(system[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) g_assert_false(source_is_system(users[i]));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/symbols/inline-chain", test_inline_chain);
    g_test_add_func("/symbols/files-that-change", test_files_that_change);
    g_test_add_func("/symbols/names", test_names);
    g_test_add_func("/symbols/perf-map", test_perf_map);
    g_test_add_func("/symbols/whose-source", test_whose_source);
    return g_test_run();
}
