"""The lines and inlined functions that a profile gives each instruction, and those that binutils gives."""

import subprocess
from pathlib import Path


def output_of(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def recorded_chains(profile, binary):
    """For each address in the binary of this name: (function, file's name, line), innermost first."""
    rows = profile.query(
        "SELECT l.id, name, path, l.line, inlined_at FROM locations l "
        "JOIN functions f ON l.function = f.id JOIN files ON l.file = files.id ORDER BY l.id"
    )
    chains = {0: []}
    for location, name, path, line, inlined_at in rows:
        if location:
            chains[location] = [(name, Path(path).name, line), *chains[inlined_at]]
    binaries = {number for number, path in profile.query("SELECT id, path FROM objects") if Path(path).name == binary}
    functions = {number for number, owner in profile.query("SELECT id, object FROM functions") if owner in binaries}
    instructions = profile.query("SELECT address, function, location FROM instructions")
    return {address: chains[location] for address, function, location in instructions if function in functions and location}


def expected_chains(binary, addresses):
    """The same, from addr2line."""
    text = output_of("addr2line", "-afie", binary, input="".join(f"{address:#x}\n" for address in addresses))
    chains, lines = {}, iter(text.splitlines())
    for line in lines:
        if line.startswith("0x"):
            chain = chains[int(line, 16)] = []
        else:
            path, number = next(lines).split(" (")[0].rsplit(":", 1)
            chain.append((line, Path(path).name, 0 if number == "?" else int(number)))
    return chains
