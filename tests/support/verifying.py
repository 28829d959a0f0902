"""Calling Verify Edits as the engine does."""

from shotwright.engine.run import Run
from shotwright.engine.store import Store
from shotwright.graph.registry import all_nodes
from shotwright.models.backends import LazyModel
from shotwright.models.profiles import PROFILES

VERIFY = all_nodes()["ShotwrightVerifyEdits"]
MODELS = {name: LazyModel(PROFILES["small"][role]) for name, role in VERIFY.roles.items()}
NO_MODELS = dict.fromkeys(MODELS) | {"estimator": MODELS["estimator"]}  # flow has no weights


def verify(edit, folder, models, **widgets):
    with Store(folder / "store") as store:
        return VERIFY.function(edit, Run(store), **models, **widgets)
