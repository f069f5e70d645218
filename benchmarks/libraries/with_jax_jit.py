import functools

import jax

from benchmarks.libraries import with_jax

native = with_jax.native
KERNELS = {name: with_jax.finished(jax.jit(f)) for name, f in with_jax.FUNCTIONS.items()}
network = functools.partial(with_jax.network, compiled=jax.jit)
