#include "view/text/valgrind_xml.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

// XML has no way to write most control characters, U+FFFE or U+FFFF. Line breaks stay.
static void append_escaped(GString *out, const char *untrusted) {
    g_auto(GStrv) lines = g_strsplit(untrusted, "\n", 0);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        if (line != lines) g_string_append_c(out, '\n');
        for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
            const gunichar character = g_utf8_get_char(at);
            if (character == '<' || character == '>' || character == '&')
                g_string_append(out, character == '<'   ? "&lt;"
                                     : character == '>' ? "&gt;"
                                                        : "&amp;");
            else if (character == 0xfffe || character == 0xffff)
                g_string_append_printf(out, "\\u%04x", character);
            else
                g_string_append_unichar(out, character);
        }
    }
}

static void append_text(GString *out, int depth, const char *tag, const char *text) {
    g_string_append_printf(out, "%*s<%s>", 2 * depth, "", tag);
    append_escaped(out, text);
    g_string_append_printf(out, "</%s>\n", tag);
}

static void append_number(GString *out, int depth, const char *tag, int64_t number) {
    g_string_append_printf(out, "%*s<%s>%" PRId64 "</%s>\n", 2 * depth, "", tag, number, tag);
}

static void append_words(GString *out, const char *tag, char *const *words) {
    g_string_append_printf(out, "  <%s>\n", tag);
    for (char *const *word = words; *word; word++)
        append_text(out, 2, word == words ? "exe" : "arg", *word);
    g_string_append_printf(out, "  </%s>\n", tag);
}

static void append_comment(GString *out, const char *comment) {
    static const GMarkupParser ignoring;
    g_autofree char *printable = text_printable(comment);
    g_autofree char *element = g_strdup_printf("<usercomment>%s</usercomment>\n", printable);
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&ignoring, 0, NULL, NULL);
    // GLib takes several roots, declarations anywhere and a lone "]]>", which XML does not.
    if (!g_regex_match_simple("</usercomment|<[?!]|]]>", printable, 0, 0) &&
        g_markup_parse_context_parse(parser, element, -1, NULL) &&
        g_markup_parse_context_end_parse(parser, NULL))
        g_string_append(out, element);
    else
        append_text(out, 0, "usercomment", comment);
}

static void append_status(GString *out, const char *state, const char *time) {
    g_string_append_printf(out, "<status>\n  <state>%s</state>\n  <time>%s </time>\n</status>\n\n",
                           state, time);
}

void xml_head(GString *out, const XmlHead *head, const char *time) {
    g_string_append_printf(out,
                           "<?xml version=\"1.0\"?>\n\n<valgrindoutput>\n\n"
                           "<protocolversion>%u</protocolversion>\n"
                           "<protocoltool>memcheck</protocoltool>\n\n<preamble>\n",
                           head->protocol);
    g_auto(GStrv) lines = g_strsplit(head->preamble, "\n", 0);
    for (char **line = lines; *line; line++)
        if (**line) append_text(out, 1, "line", *line);
    g_string_append(out, "</preamble>\n\n");
    append_number(out, 0, "pid", head->process->pid);
    append_number(out, 0, "ppid", head->process->parent_pid);
    append_text(out, 0, "tool", "memcheck");
    for (char *const *binding = head->bindings; *binding; binding++) {
        g_auto(GStrv) parts = g_strsplit(*binding, "=", 2);
        g_string_append(out, "<logfilequalifier>\n");
        append_text(out, 1, "var", parts[0]);
        append_text(out, 1, "value", parts[1]);
        g_string_append(out, "</logfilequalifier>\n");
    }
    if (head->comment) append_comment(out, head->comment);
    g_string_append(out, "\n<args>\n");
    append_words(out, "vargv", head->options);
    append_words(out, "argv", head->process->command);
    g_string_append(out, "</args>\n\n");
    append_status(out, "RUNNING", time);
}

void xml_finished(GString *out, const char *time) {
    append_status(out, "FINISHED", time);
}

static void append_frame(GString *out, const StackFrame *frame) {
    g_string_append_printf(out, "    <frame>\n      <ip>0x%" PRIX64 "</ip>\n",
                           frame->point.address);
    if (frame->point.file) append_text(out, 3, "obj", code_file_path(frame->point.file));
    if (frame->linker_name) append_text(out, 3, "fn", frame->name);
    if (frame->source.file) {
        g_autofree char *folder = g_path_get_dirname(frame->source.file);
        g_autofree char *file = g_path_get_basename(frame->source.file);
        append_text(out, 3, "dir", folder);
        append_text(out, 3, "file", file);
        append_number(out, 3, "line", frame->source.line);
    }
    g_string_append(out, "    </frame>\n");
}

// The protocol has no empty stack.
static void append_stack(GString *out, CallStack *stack, const MemcheckStackStyle *style) {
    g_autoptr(GArray) frames = memcheck_frames(stack, style);
    g_string_append(out, "  <stack>\n");
    if (!frames->len) append_frame(out, &(StackFrame){0});
    for (guint i = 0; i < frames->len; i++)
        append_frame(out, &g_array_index(frames, StackFrame, i));
    g_string_append(out, "  </stack>\n");
}

// An <sframe> cannot hold "...", so only the raw text has that, and the further kinds.
static void append_suppression(GString *out, const MemcheckSuppression *suppression) {
    g_string_append(out, "  <suppression>\n");
    append_text(out, 2, "sname", MEMCHECK_SUPPRESSION_NAME);
    append_text(out, 2, "skind", suppression->kinds->pdata[0]);
    if (suppression->detail) append_text(out, 2, "skaux", suppression->detail);
    for (guint i = 0; i < suppression->frames->len; i++) {
        const char *pattern = suppression->frames->pdata[i], *colon = strchr(pattern, ':');
        if (!colon) continue;
        g_string_append(out, "    <sframe> ");
        append_text(out, 0, g_str_has_prefix(pattern, "fun:") ? "fun" : "obj", colon + 1);
        g_string_append(g_string_truncate(out, out->len - 1), " </sframe>\n");
    }
    g_autoptr(GString) raw = g_string_new("");
    memcheck_suppression_text(raw, suppression);
    g_string_replace(raw, "]]>", "]]]]><![CDATA[>", 0);
    g_string_append_printf(
        out, "    <rawtext>\n<![CDATA[\n%s]]>\n    </rawtext>\n  </suppression>\n", raw->str);
}

void xml_error(GString *out, const MemcheckReport *report, unsigned unique,
               const MemcheckSuppression *suppression, const MemcheckStackStyle *style) {
    const HeapError *error = report->error;
    g_string_append_printf(out, "<error>\n  <unique>0x%x</unique>\n", unique);
    append_number(out, 1, "tid", error ? error->thread : 1);
    append_text(out, 1, "kind", report->kind->xml_name);
    if (error && g_str_has_prefix(report->kind->xml_name, "Fd")) {
        append_number(out, 1, "fd", (int)error->fault.address);
        if (error->text && *error->text == '/') append_text(out, 1, "path", error->text);
    }
    if (error) {
        append_text(out, 1, "what", report->title);
    } else {
        const HeapHolding *leak = report->leak;
        g_string_append(out, "  <xwhat>\n");
        append_text(out, 2, "text", report->title);
        append_number(out, 2, "leakedbytes", (int64_t)(leak->amount.bytes + leak->indirect_bytes));
        append_number(out, 2, "leakedblocks", (int64_t)leak->amount.blocks);
        g_string_append(out, "  </xwhat>\n");
    }
    append_stack(out, report->stack, style);
    for (const MemcheckNote *note = report->notes; note < report->notes + report->note_count;
         note++) {
        append_text(out, 1, "auxwhat", note->text);
        if (note->stack) append_stack(out, note->stack, style);
    }
    if (suppression && suppression->frames->len) append_suppression(out, suppression);
    g_string_append(out, "</error>\n\n");
}

void xml_message(GString *out, unsigned thread, const char *text, CallStack *stack,
                 const MemcheckStackStyle *style) {
    g_string_append(out, "<clientmsg>\n");
    append_number(out, 1, "tid", thread);
    append_text(out, 1, "text", text);
    if (stack) append_stack(out, stack, style);
    g_string_append(out, "</clientmsg>\n\n");
}

void xml_fatal_signal(GString *out, const HeapCrash *crash, const MemcheckStackStyle *style) {
    const char *name = sigabbrev_np((int)crash->death.signal);
    g_string_append(out, "<fatal_signal>\n");
    append_number(out, 1, "tid", crash->thread);
    append_number(out, 1, "signo", crash->death.signal);
    g_string_append_printf(out, "  <signame>SIG%s</signame>\n", name ? name : "RT");
    if (crash->death.has_address)
        g_string_append_printf(out, "  <siaddr>0x%" PRIX64 "</siaddr>\n", crash->death.address);
    append_stack(out, crash->stack, style);
    g_string_append(out, "</fatal_signal>\n\n");
}

void xml_error_counts(GString *out, const GArray *counts) {
    g_string_append(out, "<errorcounts>\n");
    for (guint i = 0; i < counts->len; i++) {
        const XmlErrorCount *each = &g_array_index(counts, XmlErrorCount, i);
        g_string_append(out, "  <pair>\n");
        append_number(out, 2, "count", (int64_t)each->count);
        g_string_append_printf(out, "    <unique>0x%x</unique>\n  </pair>\n", each->unique);
    }
    g_string_append(out, "</errorcounts>\n\n");
}

void xml_tail(GString *out, const GArray *uses) {
    g_string_append(out, "<suppcounts>\n");
    for (guint i = 0; uses && i < uses->len; i++) {
        const SuppressionUse *use = &g_array_index(uses, SuppressionUse, i);
        g_string_append(out, "  <pair>\n");
        append_number(out, 2, "count", (int64_t)use->count);
        append_text(out, 2, "name", use->suppression->name);
        g_string_append(out, "  </pair>\n");
    }
    g_string_append(out, "</suppcounts>\n\n</valgrindoutput>\n\n");
}
