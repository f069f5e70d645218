"""A long run of training holds on to nothing."""

import sys

import minitf as tf


def test_twenty_thousand_steps_leave_memory_flat(no_cycle_collector):
    w, target, optimizer = tf.variable([0.0, 0.0]), tf.tensor([1.0, -2.0]), tf.train.adam(0.01)

    def step():
        return optimizer.minimize(lambda: (w - target).square().sum(), return_cost=True)

    def usage_after(steps):
        for _ in range(steps // 2):
            step()
            tf.tidy(step)
        memory = tf.memory()
        return memory.num_tensors, memory.num_bytes, sys.getallocatedblocks()

    *before, blocks_before = usage_after(3000)  # state is made, and Python's free lists fill
    *after, blocks_after = usage_after(20_000)
    assert after == before
    assert blocks_after - blocks_before < 500  # a leak of one object a step would make 20,000
    assert step().item() < 1e-3
