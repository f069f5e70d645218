import minitf as tf


def test_a_profile_counts_calls_and_bytes_forward_and_backward():
    x = tf.ones([10, 10])
    report = tf.profile(lambda: tf.grad(lambda v: (v @ v).T)(x))
    products = [call for call in report.kernels if call.name == "matmul"]
    assert [call.bytes_added for call in products] == [400] * 3
    assert products[0].input_shapes == ((10, 10), (10, 10))
    assert {call.bytes_added for call in report.kernels if call.name == "transpose"} == {0}
    assert report.result.array() == [[20] * 10] * 10 and report.newTensors == 1
    name, calls, _, size = next(
        r for r in map(str.split, str(report).splitlines()) if r[0] == "matmul"
    )
    assert (name, calls, size) == ("matmul", "3", "1,200")


def test_the_peak_counts_only_what_is_alive_at_once():
    x = tf.ones([100])
    assert tf.profile(lambda: x.exp().exp().exp().exp()).peak_bytes == 800


def test_profiling_does_not_change_which_kernels_run():
    x = tf.ones([4, 2])
    report = tf.profile(lambda: tf.grad(lambda v: tf.batch_norm(v, [0, 0], [1, 1]))(x))
    assert "batch_norm_backward" in report.kernel_names


def test_time_counts_kernels_alone():
    assert tf.time(lambda: None).kernel_ms == 0
    timing = tf.time(lambda: tf.ones([3]).exp())
    assert 0 < timing.kernelMs <= timing.wallMs


def test_a_result_that_is_handed_on_is_counted_once():
    x = tf.ones([100])
    for f in tf.checkpoint(tf.exp), tf.custom_grad(lambda x: (tf.exp(x), lambda dy: dy)):
        assert tf.profile(lambda f=f: tf.vjp(f, x)).peak_bytes == 400
