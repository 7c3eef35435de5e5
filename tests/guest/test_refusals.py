"""What the recorder cannot allow is refused: to the program if it can cope, else to the user."""

import pytest


@pytest.mark.parametrize("call", ["mmap", "munmap", "mprotect", "mremap"])
@pytest.mark.parametrize("mapping", ["/memfd:misscope-trace", "misscope-recorder"])
def test_recorder_memory_cannot_be_claimed(call, mapping, guest, run):
    program = guest("claim_foreign_mapping.c")
    assert run.native(program, call, mapping).expect().stdout == b"none\n"
    outcome = run.translated(program, call, mapping).expect(125)
    assert outcome.stdout == b""
    assert call in outcome.stderr
    assert not outcome.report


def test_rseq_and_shadow_stacks_are_refused(guest, run):
    outcome = run.translated(guest("ask_kernel.c")).expect()
    assert outcome.stdout == b"rseq ENOSYS\nshadow stack refused\n"


def test_rseq_is_mentioned_only_to_programs_that_want_it(guest, run):
    assert "slower path" in run.translated(guest("ask_kernel.c")).expect().stderr
    assert "rseq" not in run.translated("sh", "-c", "true | cat").expect().stderr


@pytest.mark.parametrize(
    "code, named",
    [
        ("mov $1, %eax; int $0x80", "ran int at"),
        ("sysenter", "ran sysenter at"),
        ("pushq $0x33; pushq $1f; lretq; 1:", "ran ret at"),
        ("mov %rsp, %rax; pushq $0x2b; push %rax; pushfq; pushq $0x33; pushq $1f; iretq; 1:", "ran iretq at"),
        ("mov %eax, %gs", "ran mov at"),
        ("push $0; pop %fs", "ran pop at"),
        ("mov $0xffffffffff600400, %rax; call *%rax", "vsyscall"),
        ("pushfq; orl $0x100, (%rsp); popfq; nop; nop", "trap flag"),
    ],
)
def test_what_cannot_be_translated_is_named(code, named, compile_program, run):
    text = f".globl _start; _start: {code}; mov $60, %eax; syscall\n"
    outcome = run.translated(compile_program("rare.s", text=text)).expect(125)
    assert named in outcome.stderr and not outcome.report
