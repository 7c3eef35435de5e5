#include "view/text/profile_findings.h"

#include "analysis/explain/locations.h"

#include "analysis/source_text.h"

#include "analysis/explain/verification.h"
#include "base/text.h"
#include "view/common/profile_words.h"
#include "view/common/top_down_words.h"
#include "view/text/profile_text.h"

#include <string.h>

enum { WIDTH = 96 };

// After the label, and under its end from the second line on. The text is untrusted.
static void add_paragraph(const ProfileView *view, const char *colour, const char *label,
                          const char *text) {
    g_autofree char *printable = text_printable(text);
    g_auto(GStrv) words = g_strsplit(printable, " ", 0);
    glong indent = (glong)strlen(label), column = indent;
    g_string_append_printf(view->out, "%s%s%s", colour, label, *colour ? view->palette->reset : "");
    for (char **word = words; *word; word++) {
        glong length = g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + length > WIDTH) {
            g_string_append_printf(view->out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(view->out, ' ');
            column++;
        }
        g_string_append(view->out, *word);
        column += length;
    }
    g_string_append_c(view->out, '\n');
}

static void add_finding(const ProfileView *view, SourceTexts *texts, guint number,
                        const Finding *finding) {
    const Palette *palette = view->palette;
    double speedup = finding_max_speedup(finding);
    g_string_append_printf(view->out, "\n%s%u. %s%s%s: %.0f%% of %s; at most %.*fx faster",
                           palette->bold, number, palette->red, finding_kind_name(finding->kind),
                           palette->reset, 100 * finding->share, finding_share_words(finding),
                           speedup < 1.95 ? 2 : speedup < 9.95, speedup);
    const double predicted = finding->predicted_speedup;
    if (predicted > 1)
        g_string_append_printf(view->out, "; the change gives an estimated %.*fx",
                               finding_speedup_decimals(predicted), predicted);
    g_string_append_c(view->out, '\n');
    g_autofree char *locations = finding_locations_text(view->profile, finding);
    add_paragraph(view, palette->dim, "   Where     ", locations);
    const SourceText *file = source_texts_get(texts, finding->location.file);
    g_autofree char *line = source_line_text(source_text_line(file, finding->location.line), false);
    if (*line) add_paragraph(view, palette->dim, "   Line      ", line);
    add_paragraph(view, palette->dim, "   Evidence  ", finding->evidence->str);
    add_paragraph(view, palette->green, "   Change    ", finding->advice->str);
}

static void add_top_down(const ProfileView *view, const TopDown *top_down) {
    if (!top_down) return;
    g_string_append_printf(view->out, "\n%sWhere the whole time goes, as estimated%s\n",
                           view->palette->bold, view->palette->reset);
    g_autoptr(GArray) lines = top_down_lines(view->profile, top_down);
    for (guint i = 0; i < lines->len; i++) {
        const TopDownLine *line = &g_array_index(lines, TopDownLine, i);
        g_autofree char *label = g_strdup_printf("   %-10s", line->label);
        add_paragraph(view, view->palette->dim, label, line->text);
    }
}

void profile_text_explanation(const ProfileView *view, const Explanation *explanation) {
    profile_text_origin_lines(view);
    profile_text_remarks(view);
    SourceTexts texts;
    source_texts_init(&texts, view->profile);
    bool lacks_lines = false, lacks_callers = false;
    for (guint i = 0; i < explanation->findings->len; i++) {
        const Finding *finding = explanation->findings->pdata[i];
        add_finding(view, &texts, i + 1, finding);
        if (explanation->verification)
            add_paragraph(view, view->palette->dim, "   Measured  ",
                          verification_check(explanation->verification, i)->text);
        const bool lacks_caller =
            !view->profile->has_paths && !location_is_users(view->profile, finding->location);
        lacks_lines |=
            !finding->location.line && !finding->caller.line && !(lacks_caller && finding->callee);
        lacks_callers |= lacks_caller;
    }
    source_texts_clear(&texts);
    add_top_down(view, explanation->top_down);
    g_string_append_c(view->out, '\n');
    add_paragraph(view, "", "", explanation->summary);
    if (explanation->findings->len) add_paragraph(view, "", "", explanation->basis);
    if (explanation->verification) add_paragraph(view, "", "", explanation->verification->summary);
    if (lacks_lines)
        add_paragraph(view, "", "",
                      "For source lines, build with debug information or install it.");
    else if (lacks_callers)
        add_paragraph(view, "", "",
                      "To see which of your lines leads into a library, record with -g.");
    if (!explanation->unknowns->len) return;
    g_string_append(view->out, "\nThis profile cannot show:\n");
    for (guint i = 0; i < explanation->unknowns->len; i++)
        add_paragraph(view, "", "  - ", explanation->unknowns->pdata[i]);
    g_string_append(view->out, "'misscope explain -- PROGRAM' simulates a run, and sees more.\n");
}
