// The command lines of a suite, which follow a shell's rules.
#pragma once

// Cuts off a comment at the end, in place, so that its words cannot make the command seem to need a
// shell.
void shell_command_cut_comment(char *command);

// The words that run the command. A shell's work would be counted too, so a program with plain or
// quoted arguments is run directly, and only the rest through /bin/sh. The caller frees them.
char **shell_command_words(const char *command);
