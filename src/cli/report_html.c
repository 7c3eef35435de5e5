#include "cli/report_html.h"

#include "base/error.h"
#include "format/output.h"
#include "view/html/report.h"

int report_html_write(const OpenProfile *open, const char *path, bool has_text_options,
                      GError **error) {
    if (has_text_options || profile_options.json || profile_options.stdio) {
        error_set(error, ERROR_BAD_INPUT,
                  "--html goes with -i, -e, --percent-limit and the filters only; "
                  "the page itself sorts, and shows calls");
        return ERROR_BAD_INPUT;
    }
    g_autoptr(Output) output = profile_options_open_output(path, FILE_PAGE, error);
    if (!output) return ERROR_BAD_INPUT;
    if (!open->view.profile->omits_sources) output_add_profile_sources(output, open->view.profile);
    g_autoptr(GString) page =
        report_page_new(open->view.profile, &open->selection, open->view.min_percent, error);
    if (!page) return ERROR_BAD_INPUT;
    return output_write(output, page->str, page->len, error) ? 0 : ERROR_FAILED;
}
