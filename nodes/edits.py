"""Goku's recipes for objects. They stand in a row: each makes the steps that are its own, and passes the rest on."""

from dataclasses import replace

from shotwright.edits.drafts import Made, Recipe, carry_out, is_ready, reverse
from shotwright.edits.handiwork import dye_subject, erase_subject, find_room, place_subject, study_colours
from shotwright.edits.instructions import definite, word_add
from shotwright.edits.painting import animate_moved, animate_twice, repaint
from shotwright.edits.pairs import EDITED_FILE, MASK_FILE, Scene
from shotwright.edits.plans import Abilities
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, node
from shotwright.models.roles import Animator, Remover, Tracker, VideoEditor
from shotwright.perception.vocabulary import with_article
from shotwright.records import Change, Clip, Draft, Drop, Edit

CHECKED = "Check Plans"


def _erase(run: Run, remover: Remover) -> Recipe:
    def erase(scene: Scene, change: Change, seed: int) -> Made:
        seed *= Abilities.of(run.cast).invents_background  # any other gives one result, which all plans can share
        folder, unseen_share = run.files(erase_subject, scene, change.track, seed, remover)
        return Made(folder, {"remover": remover}, {} if unseen_share is None else {"unseen_share": unseen_share})

    return erase


@node(Kind.ITEM, "edits", id="ShotwrightRemoveObject", after="Track Masks")
def remove_object(clip: Clip, run: Run, remover: Remover) -> Draft | Edit | Drop:
    """Erase the subject, for a remove pair or for the add pair that reverses it. The first of the recipes."""
    return carry_out(clip, "remove", run, _erase(run, remover))


@node(Kind.ITEM, "edits", id="ShotwrightSwapObject", after=CHECKED)
def swap_object(item: Clip | Draft | Edit, run: Run, editor: VideoEditor | None) -> Draft | Edit | Drop:
    """Paint another object in the subject's place, after the picture from Draw Replacement."""

    def swap(scene: Scene, change: Change, seed: int) -> Made:
        assert editor
        prompt = f"{with_article(change.value).capitalize()}, moving naturally and lit like its surroundings."
        folder, _ = run.files(repaint, scene, change.track, True, prompt, change.picture, seed, editor)
        return Made(folder, {"video_editor": editor})

    return carry_out(item, "swap", run, swap)


@node(Kind.ITEM, "edits", id="ShotwrightShiftSubject", after=CHECKED)
def shift_subject(item: Clip | Draft | Edit, run: Run, remover: Remover) -> Draft | Edit | Drop:
    """Move the subject by lifting it out, filling the hole and setting it down, unless Draw New Place has drawn it."""

    def shift(scene: Scene, change: Change, seed: int) -> Made | None:
        if change.picture or not (erased := _erase(run, remover)(scene, change, seed)):
            return None
        offset = run.once(find_room, scene.footage, change.track, change.label)[change.value]
        plate, hole = erased.folder / EDITED_FILE, erased.folder / MASK_FILE
        folder, _ = run.files(place_subject, scene, change.track, plate, hole, offset)
        return Made(folder, erased.by | {"position": "shotwright/lift-and-place"}, erased.scores)

    return carry_out(item, "move", run, shift)


@node(Kind.ITEM, "edits", id="ShotwrightAnimatePosition", after=CHECKED)
def animate_position(
    item: Clip | Draft | Edit, run: Run, animator: Animator | None, tracker: Tracker
) -> Draft | Edit | Drop:
    """Animate the frame from Draw New Place, and keep of it the subject's old and new place."""

    def animate(scene: Scene, change: Change, seed: int) -> Made | None:
        if not (change.picture and change.subject and animator):
            return None
        offset = run.once(find_room, scene.footage, change.track, change.label)[change.value]
        prompt = f"{with_article(change.subject.description).capitalize()} moves naturally. The camera is still."
        folder, _ = run.files(
            animate_moved, scene, change.track, offset, change.picture, prompt, seed, animator, tracker
        )
        return Made(folder, {"animator": animator})

    return carry_out(item, "move", run, animate)


@node(Kind.ITEM, "edits", id="ShotwrightAnimateAction", after=CHECKED)
def animate_action(item: Clip | Draft | Edit, run: Run, animator: Animator | None) -> Draft | Edit | Drop:
    """Generate the subject doing one thing, and from the same first frame doing another."""

    def animate(scene: Scene, change: Change, seed: int) -> Made:
        assert animator and change.subject
        start = f"{definite(replace(change.subject, place='')).capitalize()} begins to"
        before, after = (deed and f"{start} {deed}. The camera is still." for deed in (change.before, change.value))
        return Made(run.files(animate_twice, scene, before, after, seed, animator)[0], {"animator": animator})

    return carry_out(item, "act", run, animate)


@node(Kind.ITEM, "edits", id="ShotwrightAlterObject", after=CHECKED)
def alter_object(item: Clip | Draft | Edit, run: Run, editor: VideoEditor | None) -> Draft | Edit | Drop:
    """Change the subject's colour or material, as Draw Replacement drew it. Without generators, recolour it."""

    def alter(scene: Scene, change: Change, seed: int) -> Made:
        if editor and Abilities.of(run.cast).paints:
            prompt = f"{with_article(change.label).capitalize()} that is {change.value}, lit like its surroundings."
            folder, _ = run.files(repaint, scene, change.track, False, prompt, change.picture, seed, editor)
            return Made(folder, {"video_editor": editor})
        recolouring = run.once(study_colours, scene.footage, change.track, change.label, change.part)
        folder, _ = run.files(dye_subject, scene, change.track, recolouring, change.value)
        return Made(folder, {"colour": "shotwright/recolour"})

    return carry_out(item, "alter", run, alter)


@node(Kind.ITEM, "edits", id="ShotwrightAddObject")
def add_object(edit: Draft | Edit, run: Run) -> Draft | Edit | Drop:
    """Reverse a removal into an add pair, whose target is real footage. After a planner, only those planned as adds."""
    if edit.clip and edit.clip.planned_task and not is_ready(edit, "add"):
        return edit
    removal = edit.steps[0] if isinstance(edit, Draft) and edit.steps else edit
    if isinstance(removal, Draft) or removal.task != "remove" or not (removal.change and removal.change.subject):
        return Drop(edit, "only the removal of a named object can be reversed", "skipped")
    return reverse(removal, "add", word_add(removal.change.subject, run.random(edit.id)))


@node(Kind.ITEM, "edits", id="ShotwrightMergeEdits", inlets=4)
def merge_edits(edit: Draft | Edit) -> Draft | Edit:
    """Join several streams of edits into one."""
    return edit
