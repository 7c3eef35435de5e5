// The names under which libraries' functions turn up lead to the right advice.
#include "analysis/explain/plain_name.h"
#include "analysis/explain/topics.h"

#include <glib.h>

static void test_names(void) {
    static const struct {
        const char *full, *plain, *title; // no title for a function without a topic
    } cases[] = {
        {"__memmove_avx_unaligned_erms", "memmove", "copying memory"},
        {"__printf_chk@plt", "printf", "printf"},
        {"__GI__IO_getc", "getc", "stdio, a character at a time"},
        {"__isoc99_sscanf", "sscanf", "scanf"},
        {"msort_with_tmp.part.0", "msort_with_tmp", "qsort"},
        {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> "
         ">::_M_append(char const*, unsigned long)",
         "std::string::_M_append", "making std::strings"},
        {"std::vector<int, std::allocator<int> >::operator[](unsigned long)",
         "std::vector::operator[]", NULL},
        {"<core::hash::sip::Hasher<S> as core::hash::Hasher>::write",
         "core::hash::sip::Hasher::write", "HashMap or HashSet"},
        {"core::slice::<impl [T]>::sort_unstable", "core::slice::sort_unstable", "sorting"},
        {"powerful", "powerful", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *plain = plain_name(cases[i].full);
        g_assert_cmpstr(plain, ==, cases[i].plain);
        const Topic *topic = topic_of(plain);
        g_assert_cmpint(topic != NULL, ==, cases[i].title != NULL);
        if (topic) g_assert_cmpstr(topic->title, ==, cases[i].title);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/topics/names", test_names);
    return g_test_run();
}
