#include "view/html/probe_page.h"

#include "view/common/probe_sections.h"
#include "view/html/chart.h"
#include "view/html/page.h"

static json_t *texts_value(const GPtrArray *texts) {
    return page_texts((char *const *)texts->pdata, texts->len);
}

static json_t *section_value(const ProbeSection *section) {
    json_t *headings = json_array(), *rows = json_array();
    for (guint i = 0; i < section->lines->len; i++) {
        const ProbeSectionLine *line = &g_array_index(section->lines, ProbeSectionLine, i);
        json_array_append_new(i < section->heading_count ? headings : rows,
                              json_pack("{s:o, s:b}", "cells", texts_value(line->cells),
                                        "isWarning", line->is_warning));
    }
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "title", section->title, "headings", headings,
                     "rows", rows, "notes", texts_value(section->notes), "chart",
                     chart_page_value(&section->chart));
}

GString *probe_page_new(const Probe *probe) {
    g_autoptr(GPtrArray) sections = probe_sections(probe);
    json_t *values = json_array();
    for (guint i = 0; i < sections->len; i++)
        json_array_append_new(values, section_value(sections->pdata[i]));
    g_autofree char *summary = probe_summary(probe), *warning = probe_noise_warning(probe);
    g_autoptr(GString) data = g_string_new("");
    page_add_data(
        data, "probe",
        json_pack("{s:s, s:s?, s:o}", "summary", summary, "warning", warning, "sections", values));
    return page_new("probe", "This machine, by timing", data);
}
