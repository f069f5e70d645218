import inspect

import minitf as tf
from minitf.core.recorders import Recorder
from minitf.support.origin import origin


class Listener(Recorder):
    def __init__(self):
        super().__init__()
        self.calls, self.origins, self.reads = [], [], []

    def record(self, call):
        self.calls.append(call)
        self.origins.append(origin())

    def record_read(self, tensor):
        self.reads.append(tensor.shape)


def test_a_recorder_hears_primitives_with_no_derivative_their_attributes_and_reads():
    with Listener() as heard:
        if tf.random_normal([3], seed=7).sum(0) > 100:
            raise AssertionError
    assert [call.primitive.name for call in heard.calls] == ["random", "sum", "greater"]
    assert heard.calls[0].attrs["seed"] == 7 and heard.calls[1].attrs["axes"] == (0,)
    assert heard.reads == [()]


def test_a_recorder_can_ask_for_the_public_op_and_the_line_that_called_it():
    with Listener() as heard:
        _, line = tf.logsumexp([1.0, 2.0]), inspect.currentframe().f_lineno
    assert len(heard.calls) > 1
    assert set(heard.origins) == {("logsumexp", __file__, line)}
