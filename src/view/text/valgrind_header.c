#include "view/text/valgrind_header.h"

#include "base/text.h"
#include "format/callgrind/write.h"

static void append_caches(GString *text, ValgrindTool tool, const ValgrindMachine *machine) {
    const CpuModel *model = &machine->model;
    const CpuTable tables[] = {model->l1i, model->l1d, model->llc};
    for (size_t i = 0; (machine->needs & NEED_CACHES) && i < VALGRIND_CACHE_COUNT; i++) {
        g_string_append_printf(text, "desc: %s cache: %s%" G_GUINT64_FORMAT " B, %u B, ",
                               valgrind_cache_names[i],
                               tool == VALGRIND_CALLGRIND ? "" : "        ",
                               (uint64_t)tables[i].entries * model->line_bytes, model->line_bytes);
        if (tables[i].ways == 1)
            g_string_append(text, "direct-mapped\n");
        else
            g_string_append_printf(text, "%u-way associative\n", tables[i].ways);
    }
}

static void append_line(GString *text, const char *start, const char *untrusted) {
    g_autofree char *printable = text_printable(untrusted);
    g_string_append_printf(text, "%s%s\n", start, printable);
}

void valgrind_header(GString *text, ValgrindTool tool, const ValgrindMachine *machine,
                     const ProgramInfo *program, const CostDump *dump) {
    g_autofree char *command = g_strjoinv(" ", program->command);
    if (tool != VALGRIND_CALLGRIND) {
        append_caches(text, tool, machine);
        append_line(text, "cmd: ", command);
        return;
    }
    bool is_first = !text->len;
    if (is_first) {
        g_string_append_printf(text, CALLGRIND_FILE_START "pid: %d\n", program->pid);
        append_line(text, "cmd:  ", command);
    }
    g_string_append_printf(text, "%spart: %u\n", is_first ? "" : "\n", dump->number);
    if (dump->thread) g_string_append_printf(text, "thread: %u\n", dump->thread);
    g_string_append_c(text, '\n');
    if (is_first) append_caches(text, tool, machine);
    append_line(text,
                dump->trigger   ? "desc: Trigger: "
                : dump->is_last ? "desc: Trigger: Program termination"
                : dump->label   ? "desc: Trigger: Client Request: "
                                : "desc: Trigger: Client Request",
                dump->trigger ? dump->trigger
                : dump->label ? dump->label
                              : "");
    g_string_append_c(text, '\n');
    const uint32_t unit_ns = machine->system_time_unit_ns;
    if (unit_ns)
        g_string_append_printf(text, "event: sysTime : sysTime (elapsed %s)\n",
                               unit_ns == 1      ? "ns"
                               : unit_ns == 1000 ? "us"
                                                 : "ms");
    if (unit_ns == 1) g_string_append(text, "event: sysCpuTime : sysCpuTime (system cpu ns)\n");
}
