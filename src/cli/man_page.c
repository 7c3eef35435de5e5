#include "cli/man_page.h"

#include "cli/arguments.h"
#include "cli/valgrind/option_table.h"

#include <string.h>

typedef struct {
    const char *term, *meaning;
} Definition;

static const char about[] =
    "misscope counts a program's cache, TLB and branch misses, and finds the lines that cause "
    "them. It reads the processor's counters where they work. Elsewhere it runs the unmodified "
    "program under its own translator, and simulates it against a model of a CPU.\n\n"
    "The program keeps its standard input, output and error. Commands that run one print their "
    "results on standard error, and the others on standard output.";

static const Definition statuses[] = {
    {"1", "A check found a fault: a leak, a regression or a wrong counter"},
    {"2", "The command line or an input file is wrong"},
    {"125", "misscope itself failed"},
    {"126, 127", "The program is not executable, or was not found"},
    {"Others", "stat, record and explain pass on the program's status; 128+N is for signal N"},
    {0},
};

static const Definition variables[] = {
    {"NO_COLOR", "Turns colour off"},
    {"XDG_CONFIG_HOME", "Holds the CPU model that probe --save writes (default ~/.config)"},
    {"MISSCOPE_DEBUG_PATH", "More folders of separate debug files, with colons between them"},
    {"DEBUGINFOD_URLS", "Servers to download debug files from; without it nothing is downloaded"},
    {0},
};

// Plain text, which stays text whatever it starts with.
static void add_text(GString *page, const char *text) {
    if (*text == '.') g_string_append(page, "\\&");
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '-')
            g_string_append(page, "\\-");
        else if (character == '|' && at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalpha(at[1]))
            g_string_append(page, "|\\:"); // a long list of values may be broken here
        else if (character > 127 || strchr("\\'`~^\"", *at))
            g_string_append_printf(page, "\\[u%04X]", character);
        else
            g_string_append_c(page, *at);
    }
}

static void add_line(GString *page, const char *before, const char *text, const char *after) {
    g_string_append(page, before);
    add_text(page, text);
    g_string_append_printf(page, "%s\n", after);
}

// A paragraph with indented lines is a table or an example, and keeps its layout.
static void add_paragraphs(GString *page, const char *text) {
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        bool is_laid_out = **paragraph == ' ' || strstr(*paragraph, "\n ");
        if (paragraph > paragraphs) g_string_append(page, ".PP\n");
        if (is_laid_out) g_string_append(page, ".nf\n");
        g_auto(GStrv) lines = g_strsplit(*paragraph, "\n", -1);
        for (char **line = lines; *line; line++) add_line(page, "", *line, "");
        if (is_laid_out) g_string_append(page, ".fi\n");
    }
}

static void add_definitions(GString *page, const char *heading, const Definition *rows) {
    g_string_append_printf(page, ".SH %s\n", heading);
    for (const Definition *row = rows; row->term; row++) {
        add_line(page, ".TP\n\\fB", row->term, "\\fR");
        add_line(page, "", row->meaning, "");
    }
}

static void add_option(GString *page, const GOptionEntry *option) {
    g_string_append(page, ".TP\n");
    if (option->short_name) g_string_append_printf(page, "\\fB\\-%c\\fR, ", option->short_name);
    g_string_append(page, "\\fB\\-\\-");
    add_text(page, option->long_name);
    if (option_needs_value(option))
        add_line(page, "\\fR=\\fI", option->arg_description, "\\fR");
    else if (option_takes_value(option))
        add_line(page, "\\fR[=\\fI", option->arg_description, "\\fR]");
    else
        g_string_append(page, "\\fR\n");
    add_paragraphs(page, option->description);
}

// Up to the heading of the description.
static GString *begin_page(const char *name, const char *summary, const char *usage,
                           const char *arguments) {
    g_autofree char *title = g_ascii_strup(name, -1);
    GString *page = g_string_new(NULL);
    add_line(page, ".TH ", title, " 1 \"\" \"misscope " MISSCOPE_VERSION "\" \"User Commands\"");
    g_string_append(page, ".nh\n.ad l\n");
    g_autofree char *line = g_strdup_printf("%s - %c%.*s", name, g_ascii_tolower(*summary),
                                            (int)strcspn(summary + 1, "\n"), summary + 1);
    add_line(page, ".SH NAME\n", line, "");
    add_line(page, ".SH SYNOPSIS\n\\fB", usage, "\\fR");
    add_line(page, "", arguments, "");
    g_string_append(page, ".SH DESCRIPTION\n");
    return page;
}

static char *page_end(GString *page) {
    g_string_append(page, ".SH SEE ALSO\n.BR misscope (1)\n");
    return g_string_free(page, FALSE);
}

char *man_page_overview(const Command *const *commands) {
    GString *page = begin_page("misscope", "Show why code is slow on the processor", "misscope",
                               "COMMAND [OPTION...] [ARGUMENT...]");
    add_paragraphs(page, about);
    g_string_append(page, ".SH COMMANDS\n");
    for (const Command *const *command = commands; *command; command++) {
        g_autofree char *summary =
            g_strndup((*command)->summary, strcspn((*command)->summary, "\n"));
        add_line(page, ".TP\n\\fBmisscope\\-", (*command)->name, "\\fR(1)");
        add_line(page, "", summary, "");
    }
    add_definitions(page, "EXIT STATUS", statuses);
    add_definitions(page, "ENVIRONMENT", variables);
    g_string_append(page, ".SH SEE ALSO\n.BR misscope\\-valgrind (1)\n");
    add_line(page, ".PP\n",
             "The manual starts at share/doc/misscope/README.md, under the prefix that misscope is "
             "installed in.",
             "");
    return g_string_free(page, FALSE);
}

char *man_page_of(const Command *command) {
    g_autofree char *usage = g_strconcat("misscope ", command->name, NULL);
    g_autofree char *name = g_strconcat("misscope-", command->name, NULL);
    g_autofree char *arguments = g_strchomp(g_strconcat("[OPTION...] ", command->arguments, NULL));
    GString *page = begin_page(name, command->summary, usage, arguments);
    add_paragraphs(page, command->summary);
    g_string_append(page, ".SH OPTIONS\n");
    g_autoptr(GPtrArray) options = arguments_shown_options(command);
    for (guint i = 0; i < options->len; i++) add_option(page, options->pdata[i]);
    return page_end(page);
}

char *man_page_of_valgrind(void) {
    GString *page =
        begin_page("misscope-valgrind", VALGRIND_SUMMARY, "misscope-valgrind", VALGRIND_ARGUMENTS);
    add_paragraphs(page, VALGRIND_SUMMARY);
    g_string_append(page, ".SH OPTIONS\n");
    for (const ValgrindOptionGroup *group = valgrind_option_groups; group->title; group++) {
        add_line(page, ".SS ", group->title, "");
        for (const ValgrindOption *option = valgrind_option_table; option->name; option++) {
            if (option->tools != group->tools || !option->help) continue;
            g_autofree char *usage = g_strjoin("=", option->name, option->value, NULL);
            add_line(page, ".TP\n\\fB", usage, "\\fR");
            add_line(page, "", option->help, "");
        }
    }
    return page_end(page);
}
