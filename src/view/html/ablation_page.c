#include "view/html/ablation_page.h"

#include "view/html/page.h"
#include "view/json/tune.h"

#include "base/text.h"

GString *ablation_page_new(const SearchStatus *status, const Ablation *ablation) {
    g_autofree char *command = text_command_line(status->setup->run[INPUT_MAIN]);
    g_autofree char *title = g_strconcat("Flags and their interactions: ", command, NULL);
    g_autoptr(GString) data = g_string_new("");
    page_add_data(data, "ablation", ablation_json(status, ablation));
    return page_new("ablation", title, data);
}
