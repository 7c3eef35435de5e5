#include "regress/shell_command.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

// The search stops at a substitution. Past one the command needs a shell anyway, and only the shell
// knows where a comment starts.
void shell_command_cut_comment(char *command) {
    char quote = 0;
    bool starts_word = true;
    for (char *at = command; *at && !strchr("$`", *at); at++) {
        if (*at == '#' && starts_word) {
            *at = '\0';
            return;
        }
        starts_word = !quote && g_ascii_isspace(*at);
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *at))
            quote = *at;
    }
}

static bool is_program(const char *first_word) {
    static const char *const built_in[] = {"cd", "exec", "exit", ":", ".", NULL};
    bool is_assignment = strchr(first_word, '=') != NULL;
    return !is_assignment && !g_strv_contains(built_in, first_word);
}

char **shell_command_words(const char *command) {
    g_auto(GStrv) words = NULL;
    bool has_shell_syntax = strpbrk(command, "|&;<>()$`*?[]{}~!") != NULL;
    if (!has_shell_syntax && g_shell_parse_argv(command, NULL, &words, NULL) &&
        is_program(words[0]))
        return g_steal_pointer(&words);
    return g_strdupv((char *[]){"/bin/sh", "-c", (char *)command, NULL});
}
