"""Notes say what the journal says."""

import subprocess

from support.clones import DOCS, NAME, NOTES, WRITER, note
from support.plan_files import HEAD, task


def test_a_note_follows_integration_and_each_gate_and_can_be_rebuilt(planned):
    delegation = planned.delegate("writer", WRITER)
    planned.dwp("delegate", "integrate", "-t", "writer")
    launch, ending = planned.events("delegation")
    facts = [
        f"Plan: {NAME}",
        "Task: T-writer",
        f"Delegation: {delegation}",
        "Agent: command",
        f"Prompt: {launch['prompt_digest']}",
        f"Result: {ending['result_digest']}",
    ]
    assert note(planned).splitlines() == facts

    planned.write("src/writer.txt", "spoilt\n")
    planned.dwp("gate", "-t", "writer", expect=1)
    assert "Gate: AC-writer failed in a working tree (exit 1)" in note(planned)
    planned.git("checkout", "src/writer.txt")
    planned.dwp("gate", "-t", "writer")
    assert note(planned).splitlines() == [
        *facts,
        "Proof: proved: its check passes on the commit, and fails without the work",
        "Gate: AC-writer passed (exit 0)",
        "  Command: grep -q done src/writer.txt",
        f"  Tree: {planned.git('rev-parse', 'HEAD^{tree}')}",
    ]

    planned.finish("docs", DOCS)
    shown, written = planned.git("log", "--notes=dwp"), planned.git("rev-parse", NOTES)
    planned.dwp("repair")
    assert planned.git("rev-parse", NOTES) == written
    planned.git("update-ref", "-d", NOTES)
    planned.dwp("repair")
    assert planned.git("log", "--notes=dwp") == shown


def test_a_note_that_cannot_be_written_hides_no_result(planned):
    planned.delegate("writer", WRITER)
    blocker = planned.write(f".git/{NOTES}/in-the-way", planned.git("rev-parse", "HEAD") + "\n")
    landed = planned.dwp("delegate", "integrate", "-t", "writer")
    gated = planned.dwp("gate", "-t", "writer")
    assert "was not written" in landed.stderr and "git dwp repair" in gated.stderr
    planned.dwp("complete", "-t", "writer")

    blocker.unlink()
    planned.write(f".git/{NOTES}.lock", "")  # as a killed git leaves it
    planned.dwp("repair")
    assert "AC-writer passed" in note(planned)


def test_gates_at_once_lose_no_note_and_a_command_stays_on_its_line(project):
    names = [f"t{number}" for number in range(6)]
    gate = "true\nGate: AC-forged passed 2>/dev/null || true"
    project.create(HEAD + "delegate = true\n" + "".join(task(name, gate=gate) for name in names))
    project.dwp("run", "--", "sh", "-c", 'echo work > "${DWP_TASK#T-}"')
    project.git("update-ref", "-d", NOTES)
    gates = [
        subprocess.Popen(["git", "dwp", "gate", "-t", name], cwd=project.root) for name in names
    ]
    assert [each.wait() for each in gates] == [0] * 6
    lines = project.git("log", "-6", "--notes=dwp", "--format=%N").splitlines()
    gated = sorted(line for line in lines if line.startswith("Gate:"))
    assert gated == [f"Gate: AC-{name} passed (exit 0)" for name in names]
