"""The first values of weights. Each class also answers to its snake_case name."""

from minitf.layers.settings.initializers import Constant as Constant
from minitf.layers.settings.initializers import GlorotNormal as GlorotNormal
from minitf.layers.settings.initializers import GlorotUniform as GlorotUniform
from minitf.layers.settings.initializers import HeNormal as HeNormal
from minitf.layers.settings.initializers import HeUniform as HeUniform
from minitf.layers.settings.initializers import Identity as Identity
from minitf.layers.settings.initializers import Initializer as Initializer
from minitf.layers.settings.initializers import LecunNormal as LecunNormal
from minitf.layers.settings.initializers import LecunUniform as LecunUniform
from minitf.layers.settings.initializers import Ones as Ones
from minitf.layers.settings.initializers import Orthogonal as Orthogonal
from minitf.layers.settings.initializers import RandomNormal as RandomNormal
from minitf.layers.settings.initializers import RandomUniform as RandomUniform
from minitf.layers.settings.initializers import TruncatedNormal as TruncatedNormal
from minitf.layers.settings.initializers import VarianceScaling as VarianceScaling
from minitf.layers.settings.initializers import Zeros as Zeros
from minitf.support.javascript import javascript_module as _javascript_module

zeros = Zeros
ones = Ones
constant = Constant
identity = Identity
random_uniform = RandomUniform
random_normal = RandomNormal
truncated_normal = TruncatedNormal
variance_scaling = VarianceScaling
glorot_uniform = GlorotUniform
glorot_normal = GlorotNormal
he_uniform = HeUniform
he_normal = HeNormal
lecun_uniform = LecunUniform
lecun_normal = LecunNormal
orthogonal = Orthogonal

_javascript_module(__name__)
