#include "cli/valgrind/xml_log.h"

typedef struct {
    ProgramInfo process;
    bool is_finished;
    GArray *uses; // of suppressions, for the tail; or NULL
} XmlDocument;

struct XmlLog {
    ValgrindFiles *files;
    GHashTable *documents; // those that are open, by pid
    GHashTable *uniques;   // by HeapError
    unsigned report_count;
};

static void free_document(void *data) {
    g_autofree XmlDocument *document = data;
    program_info_clear(&document->process);
    g_clear_pointer(&document->uses, g_array_unref);
}

static XmlDocument *document_of(const XmlLog *log, const ProgramInfo *process) {
    return g_hash_table_lookup(log->documents, GINT_TO_POINTER(process->pid));
}

static void start_document(XmlLog *log, const ProgramInfo *process) {
    enum { USUAL_PROTOCOL = 4, PROTOCOL_WITH_DESCRIPTORS = 5 };
    const ValgrindOptions *options = log->files->options;
    g_autoptr(GString) preamble = g_string_new(""), text = g_string_new("");
    files_describe_start(preamble, options, process);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "misscope-valgrind");
    for (guint i = 0; i < options->words->len; i++)
        g_strv_builder_add(builder, options->words->pdata[i]);
    g_auto(GStrv) words = g_strv_builder_end(builder),
                  bindings = files_xml_bindings(log->files, process);
    g_autofree char *time = files_elapsed(log->files);
    xml_head(text,
             &(XmlHead){process,
                        options->checks.tracking ? PROTOCOL_WITH_DESCRIPTORS : USUAL_PROTOCOL,
                        preamble->str, words, bindings, options->xml_comment},
             time);
    files_write_xml(log->files, process, text, true);
    XmlDocument document = {.process = program_info_fork(process)};
    document.process.pid = process->pid;
    document.process.is_forked = process->is_forked;
    document.process.begun_us = process->begun_us;
    g_hash_table_insert(log->documents, GINT_TO_POINTER(process->pid),
                        g_memdup2(&document, sizeof document));
}

XmlLog *xml_log_new(ValgrindFiles *files) {
    XmlLog *log = g_new(XmlLog, 1);
    *log = (XmlLog){files, g_hash_table_new_full(NULL, NULL, NULL, free_document),
                    .uniques = g_hash_table_new(NULL, NULL)};
    start_document(log, &files->first);
    return log;
}

void xml_log_start(XmlLog *log, const ProgramInfo *process) {
    if (!log->files->xml.shared) start_document(log, process);
}

void xml_log_report(XmlLog *log, const ProgramInfo *process, const MemcheckReport *report,
                    const MemcheckSuppression *suppression) {
    g_autoptr(GString) text = g_string_new("");
    if (report->error)
        g_hash_table_insert(log->uniques, (void *)report->error,
                            GUINT_TO_POINTER(log->report_count));
    xml_error(text, report, log->report_count++, suppression,
              &log->files->options->memcheck.stacks);
    files_write_xml(log->files, process, text, false);
}

void xml_log_finished(XmlLog *log, const ProgramInfo *process) {
    XmlDocument *document = document_of(log, process);
    if (!document || document->is_finished) return;
    document->is_finished = true;
    g_autoptr(GString) text = g_string_new("");
    g_autofree char *time = files_elapsed(log->files);
    xml_finished(text, time);
    files_write_xml(log->files, process, text, false);
}

static void end_document(G_GNUC_UNUSED void *pid, void *value, void *self) {
    XmlLog *log = self;
    const XmlDocument *document = value;
    xml_log_finished(log, &document->process);
    g_autoptr(GString) text = g_string_new("");
    xml_tail(text, document->uses);
    files_write_xml(log->files, &document->process, text, false);
}

// A child of fork has its parent's errors too, which it has not reported.
void xml_log_end(XmlLog *log, const ProgramInfo *process, const CheckedProgram *program) {
    g_autoptr(GPtrArray) errors = program_errors(program);
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(XmlErrorCount));
    for (guint i = 0; i < errors->len; i++) {
        const HeapError *error = errors->pdata[i];
        XmlErrorCount count = {GPOINTER_TO_UINT(g_hash_table_lookup(log->uniques, error)),
                               error->count};
        if (!error->suppression && error->pid == program->info.pid)
            g_array_append_val(counts, count);
    }
    XmlDocument *document = document_of(log, process);
    g_autoptr(GString) text = g_string_new("");
    if (document || counts->len) xml_error_counts(text, counts);
    files_write_xml(log->files, process, text, false);
    if (!document) return;
    g_clear_pointer(&document->uses, g_array_unref);
    document->uses = g_array_copy(program->uses);
    if (log->files->xml.shared) return;
    end_document(NULL, document, log);
    g_hash_table_remove(log->documents, GINT_TO_POINTER(process->pid));
}

void xml_log_free(XmlLog *log) {
    g_hash_table_foreach(log->documents, end_document, log);
    g_hash_table_unref(log->documents);
    g_hash_table_unref(log->uniques);
    g_free(log);
}
