#include "view/html/report_findings.h"

#include "analysis/explain/explain.h"
#include "view/common/profile_words.h"
#include "view/common/top_down_words.h"

static void add_place(ReportData *report, json_t *places, const char *role,
                      FindingLocation location) {
    json_t *place = report_listed_place(report, location);
    json_object_set_new(place, "role", json_string(role));
    json_array_append_new(places, place);
}

// The user can change nothing in a library, so their line that calls it comes first.
static json_t *places_json(ReportData *report, const Finding *finding) {
    json_t *places = json_array();
    if (finding->caller.line) add_place(report, places, "from", finding->caller);
    add_place(report, places, "in", finding->location);
    for (uint32_t i = 0; i < finding->other_line_count; i++)
        add_place(report, places, "also", finding->other_lines[i]);
    return places;
}

static void add_paragraph(json_t *paragraphs, const char *label, const char *text) {
    json_array_append_new(paragraphs, json_pack("[so]", label, page_text(text)));
}

static json_t *gain_json(const Finding *finding) {
    const double most = finding_max_speedup(finding), predicted = finding->predicted_speedup;
    if (predicted <= 1)
        return json_sprintf("At most %.*fx faster.", finding_speedup_decimals(most), most);
    return json_sprintf("At most %.*fx faster; the change gives an estimated %.*fx.",
                        finding_speedup_decimals(most), most, finding_speedup_decimals(predicted),
                        predicted);
}

static json_t *finding_json(ReportData *report, const Finding *finding) {
    const FindingLocation lead = finding->caller.line ? finding->caller : finding->location;
    json_t *paragraphs = json_array();
    g_autofree char *data = data_object_text(report->profile, finding->data);
    if (finding->data) add_paragraph(paragraphs, "Data", data);
    add_paragraph(paragraphs, "Evidence", finding->evidence->str);
    add_paragraph(paragraphs, "Change", finding->advice->str);
    return json_pack("{ss sf ss so so so so}", "kind", finding_kind_name(finding->kind), "share",
                     finding->share, "shareOf", finding_share_words(finding), "gain",
                     gain_json(finding), "places", places_json(report, finding), "source",
                     report_line_text(report, lead.file, lead.line), "paragraphs", paragraphs);
}

static json_t *top_down_json(const ReportData *report, const TopDown *top_down) {
    if (!top_down) return NULL;
    json_t *paragraphs = json_array(), *groups = json_array();
    g_autoptr(GArray) lines = top_down_lines(report->profile, top_down);
    for (guint i = 0; i < lines->len; i++) {
        const TopDownLine *line = &g_array_index(lines, TopDownLine, i);
        add_paragraph(paragraphs, line->label, line->text);
    }
    for (unsigned i = 0; i < top_down->program.group_count; i++) {
        const TimeGroup *group = &top_down->program.groups[i];
        json_array_append_new(groups, json_pack("[so]", group->name, page_count(group->cycles)));
    }
    return json_pack("{so so so}", "paragraphs", paragraphs, "groups", groups, "cycles",
                     page_count(top_down->whole_cycles));
}

bool report_add_findings(ReportData *report, GError **error) {
    g_autoptr(Explanation) explanation =
        explain_profile(report->profile, report->chosen, EXPLAIN_DEFAULT_PERCENT, error);
    if (!explanation) return false;
    json_t *findings = json_array(), *unknowns = json_array();
    for (guint i = 0; i < explanation->findings->len; i++)
        json_array_append_new(findings, finding_json(report, explanation->findings->pdata[i]));
    for (guint i = 0; i < explanation->unknowns->len; i++)
        json_array_append_new(unknowns, page_text(explanation->unknowns->pdata[i]));
    page_add_data(
        report->data, "findings",
        json_pack("{so* so so so so}", "topDown", top_down_json(report, explanation->top_down),
                  "basis", page_text(explanation->basis), "summary",
                  page_text(explanation->summary), "unknowns", unknowns, "findings", findings));
    return true;
}
