"""Builds the compiled kernels. The rest of the package is described in pyproject.toml."""

import os
import tempfile
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

SANITIZE = os.environ.get("MINITF_SANITIZE") == "1"

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,  # C's division, which needs no GIL because it never raises
    "binding": False,  # plain built-in functions are the quickest to call
}

GCC_FLAGS = [
    "-O3",
    "-g0",
    "-fno-math-errno",  # these two let loops with sqrt or a comparison vectorise
    "-fno-trapping-math",
    "-ffp-contract=off",  # a * b + c rounds the same in a vector loop and in its scalar tail
    "-Wno-tautological-compare",  # the test for NaN, x != x, is compiled for int32 too
]
MSVC_FLAGS = ["/O2", "/fp:precise"]

# The kernels are compiled once for any CPU, and again for each of these wider kinds of vector.
BASELINE = "minitf._kernels"
AVX2_FLAGS = ["-mavx2", "-mfma"]
AVX512_FLAGS = ["-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-mprefer-vector-width=512"]
INSTRUCTIONS = {
    BASELINE: [],
    "minitf._kernels_avx2": AVX2_FLAGS,
    "minitf._kernels_avx512": AVX2_FLAGS + AVX512_FLAGS,
}

SANITIZE_FLAGS = [
    "-O1",  # compiles several times as quickly
    "-g1",
    "-DCHECK_BOUNDS=1",
    "-fno-wrapv",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]

# Ways to ask for OpenMP, as (compiler flags, linker flags).
GCC_OPENMP = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]
MSVC_OPENMP = [(["/openmp"], [])]

PLAIN_PROBE = "int main(void) { return 0; }"
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < _OPENMP; }"
X86_PROBE = '#include <immintrin.h>\nint main(void) { return __builtin_cpu_supports("avx2"); }'


class BuildKernels(build_ext):
    """Chooses flags by asking the compiler what it can do."""

    def build_extensions(self):
        if not self.compiles(PLAIN_PROBE):
            self.warn("no C compiler was found, so minitf will use its NumPy backend")
            self.extensions = []
            return
        msvc = self.compiler.compiler_type == "msvc"
        self.extensions = [
            each
            for each in self.extensions
            if each.name == BASELINE
            or (not msvc and self.compiles(X86_PROBE, INSTRUCTIONS[each.name]))
        ]

        openmp_compile, openmp_link = self.find_openmp(MSVC_OPENMP if msvc else GCC_OPENMP)
        flags = MSVC_FLAGS if msvc else GCC_FLAGS
        checks = SANITIZE_FLAGS if SANITIZE else []
        for extension in self.extensions:
            instructions = INSTRUCTIONS[extension.name]
            extension.extra_compile_args = flags + instructions + openmp_compile + checks
            extension.extra_link_args = openmp_link + checks
        self.parallel = len(self.extensions)
        super().build_extensions()

    def find_openmp(self, candidates):
        for flags in candidates:
            if self.compiles(OPENMP_PROBE, *flags):
                return flags
        self.warn("OpenMP was not found, so the kernels will use one thread")
        return [], []

    def compiles(self, program, compile_flags=(), link_flags=()):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(program + "\n")
            try:
                objects = self.compiler.compile(
                    [str(source)], folder, extra_postargs=list(compile_flags)
                )
                self.compiler.link_executable(
                    objects, "probe", folder, extra_postargs=list(link_flags)
                )
            except (CCompilerError, ExecError, PlatformError, OSError):
                return False
        return True


def kernels(module):
    parts = sorted(path.as_posix() for path in Path("minitf/kernels").iterdir())
    return Extension(
        module,
        [module.replace(".", "/") + ".pyx"],
        depends=["setup.py", "minitf/_kernels.pyx", *parts],
        include_dirs=["minitf/kernels", np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
    )


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [kernels(module) for module in INSTRUCTIONS],
        build_dir="build/sanitize/cython" if SANITIZE else "build/cython",
        compiler_directives=DIRECTIVES,
    ),
)
