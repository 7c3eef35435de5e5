// Removes the files that runtimes wrote only because misscope asked them to name their code.
//
// That request is in misscope's environment, which all its children inherit. So this list too is
// one for the whole of misscope. Safe to call from several threads.
#pragma once

// Until this is called, the others do nothing. Files last written before it are never removed.
void jit_leftovers_begin(void);

// A process of the program, which may write files with its id in their names.
void jit_leftovers_add_process(int pid);

// A jitdump file that this process has mapped.
void jit_leftovers_add_dump(const char *path, int pid);

// Removes the files, and ends the list.
void jit_leftovers_remove(void);
