"""What the branch predictor must be able to learn."""

import pytest

pytestmark = pytest.mark.simulator

STEPS, ROUNDS = 100, 2000
# A step or two to enter the target buffer, and a few to find an entry that it can keep.
MISSES_TO_LEARN = 20


def interpreter():
    """Runs the same handlers in turn. Before each come one shared indirect jump and one shared conditional
    jump, and the handler before tells where both will go."""
    text = f"""
    .globl _start
_start:
    mov ${ROUNDS}, %ecx
    lea step0(%rip), %rax
dispatch:
    test %edx, %edx
    jz 1f
    nop
1:  jmp *%rax
"""
    for step in range(STEPS):
        end_of_round = "dec %ecx; jz end" if step == STEPS - 1 else ""
        text += f"""
step{step}:
    {end_of_round}
    lea step{(step + 1) % STEPS}(%rip), %rax
    mov ${step % 2}, %edx
    jmp dispatch
"""
    return text + "end: mov $60, %eax; xor %edi, %edi; syscall\n"


@pytest.mark.parametrize("event", ["indirect-branch-misses", "conditional-branch-misses"])
def test_histories_that_share_an_entry_are_parted(stat, compile_program, event):
    """Among 100 histories in 512 entries, about 100^2 / 2 / 512 = 10 pairs share one. A pair that went
    on evicting each other would miss twice in each round, which is more than is allowed for all learning."""
    program = compile_program("interpreter.s", text=interpreter())
    sizes = ["--set", "predictor.indirect_entries=512,predictor.tagged_entries=512"]
    assert stat(program, options=["-e", event, *sizes])[event] < STEPS * MISSES_TO_LEARN
