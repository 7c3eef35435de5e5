"""scripts/tidy.py finds planted faults in code that uses GLib, and takes no cleanup for a leak."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.needs("clang-tidy", "pkg-config")

# Each function, and what must be said about it.
FAULTS = {
    "int f(void) { int *n = g_new0(int, 1); return *n; }": "Potential leak of memory pointed to by 'n'",
    'int f(void) { char *text = g_strdup_printf("%d", 1); return *text; }': "Potential leak",
    'int f(void) { return *g_strstrip(g_strdup("a")); }': "Potential leak",
    'int f(int stop) {\n g_autofree char *a = g_strdup("a");\n char *b = g_strdup(a);\n'
    " if (stop) return 1;\n g_free(b);\n return 0;\n}": "Potential leak of memory pointed to by 'b'",
    'void g(void) {\n g_autofree char *a = g_strdup("a");\n}\n'
    'int f(void) {\n char *a = g_strdup("a");\n return *a;\n}': "Potential leak of memory pointed to by 'a'",
    'void f(void) { char *text = g_strdup("a"); g_free(text); g_free(text); }': "Attempt to free released memory",
    "int f(void) { int *n = g_new0(int, 1); g_free(n); return *n; }": "Use of memory after it is freed",
    "int f(void) { g_autofree int *n = g_new0(int, 1); g_free(n); return *n; }": "Use of memory after it is freed",
    "int f(void) { return undeclared; }": "undeclared",
}

SOUND = """
typedef struct { int value; } Box;
static Box *box_new(void) {
    return g_new0(Box, 1);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Box, g_free)

int from_a_constructor(void) {
    g_autoptr(Box) box = box_new();
    return box->value;
}

int assigned_later(int wanted) {
    g_autofree char *text = NULL;
    if (wanted) text = g_strdup("a");
    return text != NULL;
}

int in_a_loop(void) {
    int sum = 0;
    for (int i = 0; i < 2; i++) {
        g_autofree char *first = g_strdup("a"),
                        *second = g_strstrip(g_strconcat(first, " ", NULL));
        sum += *second;
    }
    return sum;
}

void handed_on(GPtrArray *texts) {
    g_ptr_array_add(texts, g_strstrip(g_strdup(" a ")));
}
"""


@pytest.fixture(scope="module")
def reports(root, tmp_path_factory):
    """The errors in each text, from one run on them all."""
    folder = tmp_path_factory.mktemp("tidy")
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).replace("-I", "-isystem")
    files = {text: folder / f"{number}.c" for number, text in enumerate([*FAULTS, SOUND])}
    for text, file in files.items():
        file.write_text(f"#include <glib.h>\n{text}\n")
    entries = [dict(file=str(file), command=f"cc {flags} -o a.o -c {file}") for file in files.values()]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    result = subprocess.run([root / "scripts/tidy.py", folder, *files.values()], capture_output=True, text=True)
    assert result.returncode == 1 and "clang-tidy failed" not in result.stdout, result
    errors = [line for line in result.stdout.splitlines() if " error: " in line]
    return {text: [line for line in errors if line.startswith(f"{file}:")] for text, file in files.items()}


@pytest.mark.parametrize("text", FAULTS, ids=[f"{number} {words}" for number, words in enumerate(FAULTS.values())])
def test_finds_a_planted_fault(reports, text):
    [report] = reports[text]
    assert FAULTS[text] in report


def test_cleanups_are_no_leaks(reports):
    assert reports[SOUND] == []
