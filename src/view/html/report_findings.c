#include "view/html/report_findings.h"

#include "analysis/explain/explain.h"

#include "analysis/source_text.h"
#include "view/common/profile_words.h"
#include "view/html/page.h"

static json_t *finding_json(ReportData *report, SourceTexts *texts, const Finding *finding) {
    FindingLocation location = finding->location;
    g_autofree char *where = finding_locations_text(report->profile, finding);
    g_autofree char *source = source_line_text(
        source_text_line(source_texts_get(texts, location.file), location.line), false);
    return json_pack("{ss sf sf so so so so so}", "kind", finding_kind_name(finding->kind), "share",
                     finding->share, "maxSpeedup", finding_max_speedup(finding), "function",
                     report_function(report, location.function), "where", page_text(where),
                     "source", page_text(source), "evidence", page_text(finding->evidence->str),
                     "advice", page_text(finding->advice->str));
}

bool report_add_findings(ReportData *report, GError **error) {
    g_autoptr(Explanation) explanation =
        explain_profile(report->profile, report->chosen, EXPLAIN_DEFAULT_PERCENT, error);
    if (!explanation) return false;
    json_t *findings = json_array(), *unknowns = json_array();
    SourceTexts texts;
    source_texts_init(&texts, report->profile);
    for (guint i = 0; i < explanation->findings->len; i++)
        json_array_append_new(findings,
                              finding_json(report, &texts, explanation->findings->pdata[i]));
    source_texts_clear(&texts);
    for (guint i = 0; i < explanation->unknowns->len; i++)
        json_array_append_new(unknowns, page_text(explanation->unknowns->pdata[i]));
    page_add_data(report->data, "findings",
                  json_pack("{so so so so}", "basis", page_text(explanation->basis), "summary",
                            page_text(explanation->summary), "unknowns", unknowns, "findings",
                            findings));
    return true;
}
