#include "cli/completion_values.h"

#include "history/git.h"
#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_keys.h"
#include "model/event.h"
#include "profile/leak_classes.h"

#include <string.h>

void completion_offer(Completion *completion, const char *word, const char *description) {
    if (!g_str_has_prefix(word, completion->word + completion->kept)) return;
    if (!description) description = "";
    g_string_append_printf(completion->offers, "%s\t%.*s\n", word, (int)strcspn(description, "\n"),
                           description);
}

static void offer_matches(Completion *completion, const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 0);
        completion_offer(completion, word, NULL);
    }
}

// Those of the list in "Group by symbol (default), line or file".
static void offer_choices(Completion *completion, const char *description) {
    g_autoptr(GRegex) regex =
        g_regex_new("([\\w-]+( \\(default\\))?,? )(?:(?<=, )(?1))*or [\\w-]+", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, description, 0, &match)) return;
    g_autofree char *list = g_match_info_fetch(match, 0);
    offer_matches(completion, "(?<![\\w(-])(?!or )[\\w-]+", list);
}

static void offer_files(Completion *completion) {
    completion->kind = "files";
}

static void offer_folders(Completion *completion) {
    completion->kind = "folders";
}

// Not the machine's own events: finding which of those work means opening each.
static void offer_events(Completion *completion) {
    for (size_t i = 0; i < SIM_EVENT_COUNT; i++)
        completion_offer(completion, sim_events[i].name, sim_events[i].description);
}

static void offer_models(Completion *completion) {
    completion_offer(completion, "host", "This machine");
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        g_autofree char *description = built_in_model_property(model, "description");
        completion_offer(completion, model->name, description);
    }
    if (!completion->offers->len) offer_files(completion);
}

static void offer_model_keys(Completion *completion) {
    for (size_t i = 0; i < CPU_KEY_COUNT; i++) {
        g_autofree char *word = g_strconcat(cpu_key_name(i), "=", NULL);
        completion_offer(completion, word, NULL);
    }
}

static void offer_leak_classes(Completion *completion) {
    completion_offer(completion, "all", NULL);
    completion_offer(completion, "none", NULL);
    for (unsigned kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        completion_offer(completion, leak_class_names[kind], NULL);
}

static void offer_revisions(Completion *completion) {
    g_autofree char *names =
        git_output(NULL, (const char *[]){"for-each-ref", "--format=%(refname:short)", NULL}, NULL);
    if (!names) return;
    completion_offer(completion, "HEAD", NULL);
    offer_matches(completion, "\\S+", names);
}

static const struct {
    const char *pattern;
    void (*offer)(Completion *completion);
} kinds[] = {
    {"\\b(FILE|OLD)\\b", offer_files},     {"\\bFOLDER\\b", offer_folders},
    {"\\bEVENTS?\\b", offer_events},       {"\\bMODEL\\b", offer_models},
    {"\\bKEY=VALUE\\b", offer_model_keys}, {"\\b(REV|BASE|GOOD)\\b", offer_revisions},
    {"^KINDS$", offer_leak_classes},
};

static void offer_kind(Completion *completion, const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_regex_match_simple(kinds[i].pattern, name, 0, 0)) continue;
        kinds[i].offer(completion);
        return;
    }
}

// Words in lower case, other than options.
static void offer_literals(Completion *completion, const char *usage) {
    offer_matches(completion, "(?<![\\w-])[a-z][a-z-]*", usage);
}

void completion_of_value(Completion *completion, const char *name, const char *description) {
    const char *comma = strrchr(completion->word + completion->kept, ',');
    if (comma && g_regex_match_simple(",\\.\\.\\.$|^(EVENTS|KINDS)$", name, 0, 0))
        completion->kept = (size_t)(comma + 1 - completion->word);
    if (strchr(name, '|'))
        offer_literals(completion, name);
    else if (g_regex_match_simple("^(SOURCE|FORMAT|STYLE|KEY,\\.\\.\\.)$", name, 0, 0))
        offer_choices(completion, description);
    else
        offer_kind(completion, name);
}

void completion_of_argument(Completion *completion, const char *arguments, const char *first) {
    if (!first) offer_literals(completion, arguments);
    if (completion->offers->len) return;
    // After an action, only its own part of "import FILE... | show [BENCHMARK...]" counts.
    const char *action = first && g_ascii_islower(*first) ? strstr(arguments, first) : NULL;
    g_autofree char *usage = action ? g_strndup(action, strcspn(action, "|")) : g_strdup(arguments);
    offer_kind(completion, usage);
}
