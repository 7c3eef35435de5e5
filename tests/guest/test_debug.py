"""What MISSCOPE_DEBUG shows of the recorder."""

import re

import pytest
from harness import COUNT_ONLY, FULL

# Four blocks: up to the first jnz, the loop alone, and one up to each system call.
LOOP = """
    .intel_syntax noprefix
    .globl _start
_start:
    mov ebx, 1000
1:  push rbx
    nop
    pop rax
    dec ebx
    jnz 1b
    mov eax, 3          # close
    mov edi, 999
    syscall
    mov eax, 231        # exit_group
    mov edi, 7
    syscall
"""

SIGNALS = """
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
extern const char faulting[];
static void on_signal(int signal) { (void)signal; }
int main(void) {
    printf("%p %p\\n", (void *)on_signal, (void *)faulting);
    fflush(stdout);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    __asm__ volatile("xor %eax, %eax; faulting: mov (%rax), %eax");
}
"""

REWRITTEN = """
#include <stdio.h>
#include <sys/mman.h>
int main(void) {
    unsigned char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%p\\n", code);
    code[0] = 0xc3;
    ((void (*)(void))code)();
    code[0] = 0x90, code[1] = 0xc3;
    ((void (*)(void))code)();
    return munmap(code, 4096);
}
"""


def lines(outcome, topic):
    return re.findall(rf"^misscope: +[\d.]+ {topic}: (?:thread \d+: )?(.*)", outcome.stderr, re.M)


def totals(outcome):
    found = re.findall(r"([\d,]+)  recorder: (.*)", outcome.stderr)
    return {name: int(count.replace(",", "")) for count, name in found}


@pytest.fixture
def debug(run):
    def translated(topics, *command, env=None, **options):
        return run.translated(*command, env={"MISSCOPE_DEBUG": topics, **(env or {})}, **options)

    return translated


@pytest.fixture
def loop(compile_program):
    return compile_program("loop.S", text=LOOP)


def test_nothing_is_printed_without_a_topic(debug, loop):
    assert debug("", loop).expect(7).stderr == ""


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
def test_translator_logs_the_blocks_that_the_statistics_count(mode, debug, loop):
    outcome = debug("translator,statistics", loop, mode=mode).expect(7)
    pattern = r"block 0x\w+ is translated: (\d+) instructions in \d+ bytes become (\d+) bytes"
    blocks = [tuple(map(int, re.match(pattern, line).groups())) for line in lines(outcome, "translator")]
    assert [instructions for instructions, _ in blocks] == [6, 5, 3, 3]
    counted = totals(outcome)
    assert counted["blocks translated"] == 4
    assert counted["bytes of code written"] == sum(size for _, size in blocks)
    assert counted["dispatches"] == 4  # the loop is linked to itself
    assert counted["flushes of the code cache"] == counted["waits for a full ring"] == 0


def test_dispatches_are_counted(debug, loop):
    outcome = debug("statistics", loop, env={"MISSCOPE_DISABLE": "linking"}).expect(7)
    assert totals(outcome)["dispatches"] == 1000 + 2


def test_translator_logs_why_a_block_is_dropped(debug, compile_program):
    outcome = debug("translator,statistics", compile_program("rewritten.c", text=REWRITTEN)).expect()
    block = f"block {outcome.stdout.decode().strip()} is "
    fate = [line[len(block) :].split(" in ")[0] for line in lines(outcome, "translator") if block in line]
    assert fate == [
        "translated: 1 instructions",
        "dropped: its code has changed",
        "translated: 2 instructions",
        "dropped: its range is invalidated",
    ]
    assert totals(outcome)["blocks dropped"] == 2


def test_flushes_are_logged_and_counted(debug, compile_program):
    many_blocks = ".globl _start\n_start:\n.rept 5000\njmp .+2\n.endr\nmov $231, %eax\nsyscall\n"
    program = compile_program("blocks.S", text=many_blocks)
    outcome = debug("translator,statistics", program, env={"MISSCOPE_CODE_CACHE_KB": "64"}).expect()
    flushes = [line for line in lines(outcome, "translator") if "is flushed" in line]
    # A cache of 64 KiB has room for fewer than 1024 blocks.
    assert totals(outcome)["flushes of the code cache"] == len(flushes) >= 4


def test_waits_for_a_full_ring_are_timed(debug, compile_program):
    """The program stops the host, has a child wake it later, and meanwhile fills its ring."""
    text = """
    #include <signal.h>
    #include <unistd.h>
    int main(void) {
        pid_t host = getppid();
        int stopped[2];
        char byte;
        if (pipe(stopped)) return 1;
        if (!fork()) return read(stopped[0], &byte, 1), usleep(500000), kill(host, SIGCONT);
        if (kill(host, SIGSTOP) || write(stopped[1], "", 1) != 1) return 1;
        for (volatile int i = 0; i < 2000000; i++);
    }
    """
    counted = totals(debug("statistics", compile_program("stall.c", text=text)).expect())
    assert counted["waits for a full ring"] > 0 and counted["time waiting for a full ring, us"] > 0


def test_syscalls_are_logged_with_their_results(debug, loop):
    assert lines(debug("syscalls", loop).expect(7), "syscalls") == [
        "call 3 close(0x3e7, 0, 0, 0, 0, 0)",
        "close fails with EBADF",
        "call 231 exit_group(0x7, 0, 0, 0, 0, 0)",
    ]


def test_signals_are_logged_with_their_recovery(debug, compile_program):
    outcome = debug("signals", compile_program("signals.c", text=SIGNALS)).expect(128 + 11)
    handler, faulting = outcome.stdout.decode().split()
    expected = [
        r"caught at 0x\w+, outside translated code",
        r"signal 10 with code -6 comes before the instruction at (0x\w+)",
        rf"signal 10 enters the handler at {handler}, with its frame at 0x\w+",
        r"a handler returns to \1",
        r"caught at 0x\w+, and recovered from block 0x\w+",
        rf"signal 11 with code 1 is a fault of the instruction at {faulting}",
        r"signal 11 ends the process",
    ]
    assert re.fullmatch("\n".join(expected), "\n".join(lines(outcome, "signals")))


def listing(outcome):
    """For each block, its rows as (the program's instruction, a translated one), less addresses."""
    blocks = []
    for line in lines(outcome, "translated-code"):
        if line.startswith("block 0x"):
            blocks.append([])
        else:
            blocks[-1].append(tuple(" ".join(column.split()[1:]) for column in line.split("|")))
    return blocks


def test_translated_code_stands_beside_its_guest_code(debug, loop):
    blocks = listing(debug("translated-code", loop).expect(7))
    assert [sum(bool(guest) for guest, _ in block) for block in blocks] == [6, 5, 3, 3]
    rows = blocks[1]
    assert ("nop", "") in rows and ("pop rax", "pop rax") in rows and ("dec ebx", "dec ebx") in rows
    # The push's address is recorded first, in the last word before the cursor.
    push = [guest for guest, _ in rows].index("push rbx")
    assert re.fullmatch(r"mov .*\[r11-0x0?8\], ?rsp", rows[push][1]) and rows[push + 1] == ("", "push rbx")


def test_a_tools_data_is_not_shown_as_code(run, compile_program):
    program = compile_program("empty.c", "-static", text="int main(void) {}")
    outcome = run.native(run.misscope_path, "heap", "--", program, env={"MISSCOPE_DEBUG": "translated-code"})
    assert "bytes of data)" in outcome.expect().stderr and "(bad)" not in outcome.stderr


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
def test_the_log_changes_no_count(mode, debug, compile_program):
    program = compile_program("signals.c", text=SIGNALS)
    topics = "translator,syscalls,signals,translated-code,statistics"
    quiet, logged = (
        debug(chosen, program, mode=mode, options=["--deterministic"]).expect(128 + 11)
        for chosen in ("," * len(topics), topics)
    )
    assert logged.counts == quiet.counts
