#include "regress/checkout.h"

#include "history/git.h"

bool checkout_is_named_in(const Suite *suite, const char *checkout) {
    g_autofree char *quoted = g_regex_escape_string(checkout, -1);
    // The path must not be the end or the start of a longer name.
    g_autofree char *pattern = g_strdup_printf("(?<![\\w./-])%s(?![\\w.-])", quoted);
    g_autoptr(GRegex) mention = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    if (!mention) return false;
    for (guint i = 0; i < suite->benchmarks->len; i++)
        if (g_regex_match(mention, suite_benchmark(suite, i)->run, 0, NULL)) return true;
    return suite->build && g_regex_match(mention, suite->build, 0, NULL);
}

bool checkout_has_changes(const char *suite_path) {
    g_autofree char *folder = g_path_get_dirname(suite_path),
                    *name = g_path_get_basename(suite_path);
    g_autofree char *except_suite = g_strconcat(":(exclude,literal)", name, NULL);
    const char *words[] = {
        "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ":/",
        except_suite,          NULL};
    g_autofree char *changes = git_output(folder, words, NULL);
    return changes && *changes;
}
