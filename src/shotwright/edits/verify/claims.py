"""What an instruction says that the picture showed before, and shows after."""

import re
from dataclasses import dataclass

from shotwright.edits.sentences import BREAK, guess_task
from shotwright.perception.camera_moves import find_moves
from shotwright.records import Change, Task

PHOTOGRAPH, NOTHING = "a real photo", "an empty background"
# What is to stay the same tells the two videos apart no better than chance.
ASIDE = re.compile(
    r"[,;]?\s(while |but |and )?(keep|keeping|leave|leaving|preserv(e|ing)|maintain(ing)?|ensur(e|ing))\b[^.]*"
    r"|\s(in|from) the referenced? (image|picture)"
)
VERB = re.compile(r"^(please )?(get rid of|take (out|away)|\w+) ")
# Where an object is, the picture shows as well without it.
PLACE = re.compile(r" (on|onto|in|into|to|from|at|next|near|beside|behind|above|under|is|are) ")
FROM_TO = re.compile(r"(?P<what>.*?)\bfrom (?P<before>.+?) (in)?to (?P<after>.+)")
WITH, INTO = re.compile(r" (?:with|for|by) "), re.compile(r"(?<!next)(?<!close) (?:in)?to ")
SHIFT = re.compile(r"(please )?(move|shift|slide|reposition|place .* further)\b")


@dataclass(frozen=True)
class Claim:
    """With nothing said of before, only that the picture comes nearer to what is said of after."""

    before: str
    after: str
    is_local: bool = True


def claim_of_change(change: Change) -> Claim:
    label = change.label
    match change.action:
        case "style":
            return Claim(PHOTOGRAPH, f"a picture in {change.value} style", is_local=False)
        case "swap":
            return Claim(change.subject.description if change.subject else "", change.value)
        case "act":
            return Claim(f"{label} {change.before}", f"{label} {change.value}")
    return Claim(label, f"{change.value} {label}")


def task_of(instruction: str, has_reference: bool = False) -> Task | None:
    """For a pair that names none."""
    tasks = [task for task, _ in _clauses(instruction, has_reference)]
    return "multi_task" if len(set(tasks)) > 1 else next(iter(tasks), None)


def orders_in(task: Task, instruction: str) -> list[tuple[Task, str]]:
    """The single edits that it asks for, each with its own words."""
    return _clauses(instruction) if task == "multi_task" else [(task, _plain(instruction))]


def _plain(instruction: str) -> str:
    return ASIDE.sub("", " ".join(instruction.lower().split())).strip(" .")


def _clauses(instruction: str, has_reference: bool = False) -> list[tuple[Task, str]]:
    """Those that order something. Others only describe."""
    clauses = (
        re.sub(r"^(first|and|also)\b,? ", "", part.strip(" ,.")) for part in re.split(BREAK, _plain(instruction))
    )
    return [(task, clause) for clause in clauses if (task := _task_of_clause(clause, has_reference))]


def _task_of_clause(clause: str, has_reference: bool) -> Task | None:
    """Free text says more than `guess_task` can read, but some words give a task away wherever they stand."""
    if re.search(r"\bcamera\b", clause) and find_moves(clause):
        return "camera"
    if re.search(r"\b(scene|video|clip|footage)\b.* style\b", clause):
        return "style"
    if SHIFT.match(clause) or re.search(r"\b(change|make)\b.*\b(posture|pose|action|position)\b", clause):
        return "subject_movement"
    return guess_task(clause, has_reference)


def claim_of_order(task: Task, order: str) -> Claim | None:
    """None where a still picture can't bear it out, as with which way something moved."""
    words = VERB.sub("", order)
    if task == "camera" or SHIFT.match(order) or not words:
        return None
    if task == "remove":
        return Claim(PLACE.split(words)[0], NOTHING)
    if task in ("add", "reference_add"):
        return Claim(NOTHING, PLACE.split(words.rpartition(". ")[2] if task == "reference_add" else words)[0])
    if task == "style":
        return Claim(PHOTOGRAPH, INTO.split(words, maxsplit=1)[-1], is_local=False)
    if both := FROM_TO.match(words):
        return Claim(both["what"] + both["before"], both["what"] + both["after"])
    if task != "subject_movement":
        for link in (WITH, INTO) if re.match("replace|swap|substitute|exchange", order) else (INTO, WITH):
            if len(sides := link.split(words, maxsplit=1)) == 2:
                return Claim(sides[0], sides[1])
    return Claim("", words)
