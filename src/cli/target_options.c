#include "cli/target_options.h"

#include "base/error.h"
#include "collect/pmu/kernel_files.h"

#include <string.h>

static char *process_list, *cpu_list, *pin;
static gboolean all_cpus;

const GOptionEntry target_options[] = {
    {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &process_list,
     "Watch running processes, until they end, PROGRAM ends or Ctrl-C", "PID,..."},
    {"all-cpus", 'a', 0, G_OPTION_ARG_NONE, &all_cpus, "Watch everything on every CPU", NULL},
    {"cpu", 'C', 0, G_OPTION_ARG_FILENAME, &cpu_list,
     "Watch everything on these CPUs, such as 0,2-3", "LIST"},
    {"pin", 0, 0, G_OPTION_ARG_FILENAME, &pin, "Run the program on this CPU only", "CPU"},
    {0},
};

const char *target_options_need_hardware(void) {
    return process_list ? "-p" : cpu_list ? "-C" : all_cpus ? "-a" : NULL;
}

void target_options_default_to_all_cpus(void) {
    all_cpus |= !target_options_need_hardware();
}

static bool read_processes(TargetOptions *target, GError **error) {
    g_auto(GStrv) words = g_strsplit(process_list, ",", -1);
    target->processes = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    char **word = words;
    for (guint64 number; *word && g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT, &number, NULL);
         word++) {
        pid_t process = (pid_t)number;
        if (g_hash_table_add(seen, GINT_TO_POINTER(process)))
            g_array_append_val(target->processes, process);
    }
    return (!*word && *words) ||
           error_set(error, ERROR_BAD_INPUT, "-p needs process ids, such as 123,456, not '%s'",
                     process_list);
}

static bool read_cpus(const char *option, const char *text, GArray **cpus, GError **error) {
    *cpus = cpu_list_parse(text);
    if (!*cpus)
        return error_set(error, ERROR_BAD_INPUT, "%s needs CPU numbers, not '%s'", option, text);
    g_autoptr(GArray) online = cpu_list_online();
    for (guint i = 0; i < (*cpus)->len; i++)
        if (!cpu_list_has(online, g_array_index(*cpus, int, i)))
            return error_set(
                error, ERROR_BAD_INPUT, "%s names CPU %d, which is not online; the highest is %d",
                option, g_array_index(*cpus, int, i), g_array_index(online, int, online->len - 1));
    return true;
}

bool target_options_read_pin(const char *text, int *cpu, GError **error) {
    g_autoptr(GArray) cpus = NULL;
    if (!read_cpus("--pin", text, &cpus, error)) return false;
    *cpu = g_array_index(cpus, int, 0);
    return cpus->len == 1 || error_set(error, ERROR_BAD_INPUT, "--pin takes one CPU, not %s", text);
}

bool target_options_read(char **words, TargetOptions *target, GError **error) {
    *target = (TargetOptions){.argv = words[0] ? words : NULL, .pinned = pin != NULL};
    if (!words[0] && (pin || !target_options_need_hardware()))
        return error_set(error, ERROR_BAD_INPUT,
                         "no program to run; try '%s -- PROGRAM [ARGUMENT...]'", g_get_prgname());
    if (process_list && (cpu_list || all_cpus))
        return error_set(error, ERROR_BAD_INPUT,
                         "-p watches processes, and -a and -C watch CPUs; choose one");
    if (all_cpus && !cpu_list) target->cpus = cpu_list_online();
    return (!process_list || read_processes(target, error)) &&
           (!cpu_list || read_cpus("-C", cpu_list, &target->cpus, error)) &&
           (!pin || target_options_read_pin(pin, &target->pin_cpu, error));
}

void target_options_clear(TargetOptions *target) {
    g_clear_pointer(&target->processes, g_array_unref);
    g_clear_pointer(&target->cpus, g_array_unref);
}

char *target_options_describe(void) {
    if (process_list)
        return g_strconcat(strchr(process_list, ',') ? "processes " : "process ", process_list,
                           NULL);
    if (cpu_list) return g_strconcat(strpbrk(cpu_list, ",-") ? "CPUs " : "CPU ", cpu_list, NULL);
    return all_cpus ? g_strdup("all CPUs") : NULL;
}
