
#include "view/text/selftest.h"

#include "base/text.h"
#include "view/text/grid.h"

static void add_check(Grid *grid, const CounterCheck *check, const Palette *colour) {
    bool absent = check->verdict == CHECK_ABSENT;
    const char *tint = absent ? colour->dim : "";
    grid_left(grid, tint, "  %s%s%s", check->event, check->counter ? "=" : "",
              check->counter ? check->counter : "");
    grid_left(grid, tint, "%s", check->source);
    grid_right(grid, tint, "%s", text_thousands(check->expected).text);
    grid_right(grid, tint, "%s", absent ? "-" : text_thousands(check->counted).text);
    grid_right(grid, tint, "%s",
               absent || !check->has_kernel ? "-" : text_thousands(check->kernel).text);
    if (absent)
        grid_left(grid, tint, "absent: %s", check->reason);
    else if (check->verdict == CHECK_WRONG)
        grid_left(grid, colour->red, "WRONG: not within %s to %s",
                  text_thousands(check->least).text, text_thousands(check->most).text);
    else
        grid_left(grid, colour->green, "%s", check_verdict_name(check->verdict));
    grid_end_line(grid);
}

static void add_trial(Grid *grid, const CheckList *list, const SelftestTrial *trial,
                      const Palette *colour) {
    grid_left(grid, colour->bold, "%s: %s", trial->name, trial->description);
    grid_end_line(grid);
    for (const Expectation *each = trial->expectations; each->event; each++)
        for (guint i = 0; i < list->checks->len; i++) {
            const CounterCheck *check = &g_array_index(list->checks, CounterCheck, i);
            if (check->trial == trial && check->event == each->event)
                add_check(grid, check, colour);
        }
}

void selftest_table(GString *out, const CheckList *list, const Palette *colour) {
    g_string_append_printf(
        out, "Loops with known counts, on CPU %d. The verdict is on user mode.\n\n", list->cpu);
    g_autoptr(Grid) grid = grid_new(colour);
    grid_left(grid, colour->dim, "  event");
    grid_left(grid, colour->dim, "source");
    grid_right(grid, colour->dim, "expected");
    grid_right(grid, colour->dim, "counted");
    grid_right(grid, colour->dim, "in kernel");
    grid_left(grid, colour->dim, "verdict");
    grid_end_line(grid);
    for (const SelftestTrial *trial = selftest_trials; trial->name; trial++)
        add_trial(grid, list, trial, colour);
    grid_print(grid, out);
    for (guint i = 0; i < list->notes->len; i++) {
        g_autofree char *note = text_printable(list->notes->pdata[i]);
        g_string_append_printf(out, "\n%s\n", note);
    }
    for (CheckVerdict verdict = 0; verdict <= CHECK_ABSENT; verdict++)
        g_string_append_printf(out, "%s%u %s", verdict ? ", " : "\n",
                               check_list_count(list, verdict), check_verdict_name(verdict));
    g_string_append(out, ".\n");
}
