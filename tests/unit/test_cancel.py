"""Work on pixels that neither decodes nor runs a network must still give way to Cancel."""

from unittest.mock import Mock

import numpy as np
import pytest

from helpers import rolling_ball
from shotwright.cancel import cancellable
from shotwright.models.inpaint.invent import paint
from shotwright.perception.matte import soft_matte

FRAMES, MASKS = rolling_ball(2)


@pytest.mark.parametrize(
    ("work", "calls"),
    [(lambda: paint(FRAMES[0].copy(), MASKS[0]), 3), (lambda: soft_matte(np.float32(FRAMES[0]), MASKS[0], 2), 1)],
    ids=["each patch of a fill", "each frame's matte"],
)
def test_cancellation_interrupts_work_at_a_later_check(work, calls):
    check = Mock(side_effect=[None] * (calls - 1) + [KeyboardInterrupt])
    with cancellable(check), pytest.raises(KeyboardInterrupt):
        work()
    assert check.call_count == calls
