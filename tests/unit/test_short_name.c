#include "base/distinct_names.h"
#include "base/name_scopes.h"
#include "base/short_name.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void assert_short(const char *full, unsigned details, const char *expected) {
    g_autofree char *name = short_name(full, details);
    g_assert_cmpstr(name, ==, expected);
    g_assert_true(short_name_matches(full, name));
}

static void test_cxx(void) {
    static const char *const cases[][2] = {
        {"f(int)", "f"},
        {"(anonymous namespace)::A::f(int) const &", "A::f"},
        {"std::pair<int, A> const& ns::f<A>(A*, void (*)(int))", "ns::f"},
        {"unsigned long f<(char)1, ((2)>(1))>()", "f"},
        {"decltype ({parm#1}->x) f<A>(A)", "f"},
        {STRING "::_M_append(char const*, unsigned long)", "std::string::_M_append"},
        {"A::name[abi:cxx11]() const", "A::name"},
        {"A<int>::~A()", "A::~A"},
        {"f(int) const::{lambda(char)#2}::operator()(char) const", "f::{lambda#2}"},
        {"auto f()::{lambda(auto:1)#1}::operator()<int>(int) const", "f::{lambda#1}"},
        {"A::operator()(int)", "A::operator()"},
        {"A::operator<(A const&) const", "A::operator<"},
        {"bool std::operator< <int>(A<int>, A<int>)", "std::operator<"},
        {"A& operator<< <int>(A&, int)", "operator<<"},
        {"A& operator>><int>(A&, int)", "operator>>"},
        {"A<&B::operator> >::operator->() const", "A::operator->"},
        {"A::operator " STRING "() const", "A::operator string"},
        {"operator new[](unsigned long)@plt", "operator new[]@plt"},
        {"f(int) [clone .isra.0] [clone .cold]", "f.isra.0.cold"},
        {"non-virtual thunk to A<int>::f()", "non-virtual thunk to A::f"},
        {"sort<It<long*> >", "sort"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) assert_short(cases[i][0], 0, cases[i][1]);
}

static void test_rust(void) {
    static const char *const cases[][2] = {
        {"<a::B<T> as core::fmt::Write>::write_str", "a::B::write_str"},
        {"<&T as core::fmt::Debug>::fmt", "<&T as Debug>::fmt"},
        {"<str>::trim", "str::trim"},
        {"<a::B<u8>>::push", "a::B::push"},
        {"core::ptr::drop_in_place::<fn(u8) -> a::B>", "core::ptr::drop_in_place"},
        {"core::slice::<impl [T]>::sort", "core::slice::<impl [T]>::sort"},
        {"a::<impl core::fmt::Debug for usize>::fmt", "a::<impl Debug for usize>::fmt"},
        {"a::main::{{closure}}::h0123456789abcdef", "a::main::{closure}"},
        {"a[4d2a6f1e0c3b5a79]::f::<u8>::{closure#0}", "a::f::{closure#0}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) assert_short(cases[i][0], 0, cases[i][1]);
}

static void test_other_names_stay(void) {
    static const char *const names[] = {
        "memcpy@plt",         "f.part.0",        "[unknown]",
        "libc.so.6+0x1234",   "(below main)",    "main.(*T).Method",
        "py::<module>:a.py",  "JS:*f /a.js:1:2", "<cycle 1>",
        "int a.B.hashCode()", "f<int(",          "",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) assert_short(names[i], 0, names[i]);
}

static void test_only_what_differs_is_kept(void) {
    static const char *const cases[][2] = {
        {"alone<int>(char)", "alone"},
        {"f", "f"},
        {"f(int)", "f(int)"},
        {"f(" STRING " const&)", "f(string const&)"},
        {"A::get()", "A::get"},
        {"A::get() const", "A::get const"},
        {"std::vector<ns::A, std::allocator<ns::A> >::size()", "std::vector<A>::size"},
        {"std::vector<int, std::allocator<int> >::size()", "std::vector<int>::size"},
        {"M<int, char>::at()", "M<int, char>::at"},
        {"M<int, long>::at()", "M<int, long>::at"},
        {"M<char, long>::at()", "M<char, ...>::at"},
        {"g<V<int> >()", "g<V<int>>"},
        {"g<V<long> >()", "g<V<long>>"},
        {"<a::B as core::fmt::Debug>::fmt", "<a::B as Debug>::fmt"},
        {"<a::B as core::fmt::Display>::fmt", "<a::B as Display>::fmt"},
    };
    g_autoptr(DistinctNames) names = distinct_names_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) distinct_names_add(names, cases[i][0]);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(distinct_names_get(names, cases[i][0]), ==, cases[i][1]);
}

static void test_digest_is_the_last_resort(void) {
    const char *first = "f(a::T)", *second = "f(b::T)";
    g_autoptr(DistinctNames) names = distinct_names_new();
    distinct_names_add(names, first);
    distinct_names_add(names, second);
    const char *shown = distinct_names_get(names, first);
    g_assert_true(g_pattern_match_simple("f#????", shown));
    g_assert_true(short_name_matches(first, shown));
    g_assert_false(short_name_matches(second, shown));
}

static void test_scopes(void) {
    static const char *const cases[] = {"a::|B<c::D>::|f(e::G)",
                                        "std::|operator<<",
                                        "a::|f::{lambda#1}",
                                        "<a::B as Debug>::|fmt",
                                        "a::|f.isra.0",
                                        "print.constprop.0",
                                        "go/|token.|(*File).|Line",
                                        "main.|run.func1",
                                        "main.|partition",
                                        "java.|util.|List.|add(java.lang.Object)",
                                        "helper@a.c",
                                        "libc.so.6+0x4a30",
                                        "JS:parse /app/main.js:1:2",
                                        "py::parse:/app/main.py",
                                        "[light paths]"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) parts = g_strsplit(cases[i], "|", -1);
        for (char **part = parts; *part; part++) {
            g_autofree char *rest = g_strjoinv("", part);
            g_assert_cmpuint(name_scope_length(rest), ==, part[1] ? strlen(*part) : 0);
        }
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/short-name/c++", test_cxx);
    g_test_add_func("/short-name/rust", test_rust);
    g_test_add_func("/short-name/others", test_other_names_stay);
    g_test_add_func("/short-name/distinct", test_only_what_differs_is_kept);
    g_test_add_func("/short-name/digest", test_digest_is_the_last_resort);
    g_test_add_func("/short-name/scopes", test_scopes);
    return g_test_run();
}
