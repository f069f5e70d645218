"""Layers. Each class also answers to its snake_case name: `tf.layers.dense` is `Dense`."""

from minitf.layers.base.layer import Layer as Layer
from minitf.layers.catalog.affine import Dense as Dense
from minitf.layers.catalog.attention import Attention as Attention
from minitf.layers.catalog.cells import GRUCell as GRUCell
from minitf.layers.catalog.cells import LSTMCell as LSTMCell
from minitf.layers.catalog.cells import SimpleRNNCell as SimpleRNNCell
from minitf.layers.catalog.conv_lstm import ConvLSTM2D as ConvLSTM2D
from minitf.layers.catalog.conv_lstm import ConvLSTM2DCell as ConvLSTM2DCell
from minitf.layers.catalog.convolutional import Conv1D as Conv1D
from minitf.layers.catalog.convolutional import Conv2D as Conv2D
from minitf.layers.catalog.convolutional import Conv3D as Conv3D
from minitf.layers.catalog.depthwise import DepthwiseConv2D as DepthwiseConv2D
from minitf.layers.catalog.depthwise import SeparableConv1D as SeparableConv1D
from minitf.layers.catalog.depthwise import SeparableConv2D as SeparableConv2D
from minitf.layers.catalog.dot_product import Dot as Dot
from minitf.layers.catalog.einsum_dense import EinsumDense as EinsumDense
from minitf.layers.catalog.merging import Add as Add
from minitf.layers.catalog.merging import Average as Average
from minitf.layers.catalog.merging import Concatenate as Concatenate
from minitf.layers.catalog.merging import Maximum as Maximum
from minitf.layers.catalog.merging import Minimum as Minimum
from minitf.layers.catalog.merging import Multiply as Multiply
from minitf.layers.catalog.merging import Subtract as Subtract
from minitf.layers.catalog.multi_head import MultiHeadAttention as MultiHeadAttention
from minitf.layers.catalog.noise import AlphaDropout as AlphaDropout
from minitf.layers.catalog.noise import Dropout as Dropout
from minitf.layers.catalog.noise import GaussianDropout as GaussianDropout
from minitf.layers.catalog.noise import GaussianNoise as GaussianNoise
from minitf.layers.catalog.noise import SpatialDropout1D as SpatialDropout1D
from minitf.layers.catalog.noise import SpatialDropout2D as SpatialDropout2D
from minitf.layers.catalog.nonlinear import ELU as ELU
from minitf.layers.catalog.nonlinear import Activation as Activation
from minitf.layers.catalog.nonlinear import LeakyReLU as LeakyReLU
from minitf.layers.catalog.nonlinear import PReLU as PReLU
from minitf.layers.catalog.nonlinear import ReLU as ReLU
from minitf.layers.catalog.nonlinear import Softmax as Softmax
from minitf.layers.catalog.nonlinear import ThresholdedReLU as ThresholdedReLU
from minitf.layers.catalog.normalization import BatchNormalization as BatchNormalization
from minitf.layers.catalog.normalization import GroupNormalization as GroupNormalization
from minitf.layers.catalog.normalization import LayerNormalization as LayerNormalization
from minitf.layers.catalog.normalization import RMSNormalization as RMSNormalization
from minitf.layers.catalog.padding_cropping import Cropping1D as Cropping1D
from minitf.layers.catalog.padding_cropping import Cropping2D as Cropping2D
from minitf.layers.catalog.padding_cropping import UpSampling1D as UpSampling1D
from minitf.layers.catalog.padding_cropping import UpSampling2D as UpSampling2D
from minitf.layers.catalog.padding_cropping import ZeroPadding1D as ZeroPadding1D
from minitf.layers.catalog.padding_cropping import ZeroPadding2D as ZeroPadding2D
from minitf.layers.catalog.pooling import AveragePooling1D as AveragePooling1D
from minitf.layers.catalog.pooling import AveragePooling2D as AveragePooling2D
from minitf.layers.catalog.pooling import AveragePooling3D as AveragePooling3D
from minitf.layers.catalog.pooling import GlobalAveragePooling1D as GlobalAveragePooling1D
from minitf.layers.catalog.pooling import GlobalAveragePooling2D as GlobalAveragePooling2D
from minitf.layers.catalog.pooling import GlobalMaxPooling1D as GlobalMaxPooling1D
from minitf.layers.catalog.pooling import GlobalMaxPooling2D as GlobalMaxPooling2D
from minitf.layers.catalog.pooling import MaxPooling1D as MaxPooling1D
from minitf.layers.catalog.pooling import MaxPooling2D as MaxPooling2D
from minitf.layers.catalog.pooling import MaxPooling3D as MaxPooling3D
from minitf.layers.catalog.recurrent import GRU as GRU
from minitf.layers.catalog.recurrent import LSTM as LSTM
from minitf.layers.catalog.recurrent import RNN as RNN
from minitf.layers.catalog.recurrent import SimpleRNN as SimpleRNN
from minitf.layers.catalog.reshaping import Flatten as Flatten
from minitf.layers.catalog.reshaping import Identity as Identity
from minitf.layers.catalog.reshaping import Permute as Permute
from minitf.layers.catalog.reshaping import RepeatVector as RepeatVector
from minitf.layers.catalog.reshaping import Rescaling as Rescaling
from minitf.layers.catalog.reshaping import Reshape as Reshape
from minitf.layers.catalog.sequences import Embedding as Embedding
from minitf.layers.catalog.sequences import Masking as Masking
from minitf.layers.catalog.stacked_cells import StackedRNNCells as StackedRNNCells
from minitf.layers.catalog.transposed import Conv2DTranspose as Conv2DTranspose
from minitf.layers.catalog.transposed import Conv3DTranspose as Conv3DTranspose
from minitf.layers.catalog.unrolling import RNNCell as RNNCell
from minitf.layers.catalog.wrappers import Bidirectional as Bidirectional
from minitf.layers.catalog.wrappers import TimeDistributed as TimeDistributed
from minitf.layers.models.network import InputLayer as InputLayer
from minitf.layers.models.network import input as input
from minitf.layers.preprocessing.augmentation import RandomFlip as RandomFlip
from minitf.layers.preprocessing.augmentation import RandomRotation as RandomRotation
from minitf.layers.preprocessing.augmentation import RandomTranslation as RandomTranslation
from minitf.layers.preprocessing.augmentation import RandomZoom as RandomZoom
from minitf.layers.preprocessing.encoding import CategoryEncoding as CategoryEncoding
from minitf.layers.preprocessing.feature_space import feature_space as feature_space
from minitf.layers.preprocessing.images import CenterCrop as CenterCrop
from minitf.layers.preprocessing.images import Resizing as Resizing
from minitf.layers.preprocessing.lookup import IntegerLookup as IntegerLookup
from minitf.layers.preprocessing.lookup import StringLookup as StringLookup
from minitf.layers.preprocessing.normalization import Normalization as Normalization
from minitf.layers.preprocessing.text import TextVectorization as TextVectorization
from minitf.support.javascript import javascript_module as _javascript_module
from minitf.support.lazy import hide_modules as _hide_modules

input_layer = InputLayer
dense = Dense
einsum_dense = EinsumDense
identity = Identity

attention = Attention
multi_head_attention = MultiHeadAttention

activation = Activation
relu = ReLU
leaky_relu = LeakyReLU
prelu = PReLU
elu = ELU
thresholded_relu = ThresholdedReLU
softmax = Softmax

batch_normalization = BatchNormalization
layer_normalization = LayerNormalization
group_normalization = GroupNormalization
rms_normalization = RMSNormalization

dropout = Dropout
spatial_dropout1d = SpatialDropout1D
spatial_dropout2d = SpatialDropout2D
alpha_dropout = AlphaDropout
gaussian_noise = GaussianNoise
gaussian_dropout = GaussianDropout

flatten = Flatten
reshape = Reshape
permute = Permute
repeat_vector = RepeatVector
rescaling = Rescaling

add = Add
subtract = Subtract
multiply = Multiply
average = Average
maximum = Maximum
minimum = Minimum
concatenate = Concatenate
dot = Dot

conv1d = Conv1D
conv2d = Conv2D
conv3d = Conv3D
conv2d_transpose = Conv2DTranspose
conv3d_transpose = Conv3DTranspose

depthwise_conv2d = DepthwiseConv2D
separable_conv1d = SeparableConv1D
separable_conv2d = SeparableConv2D

zero_padding1d = ZeroPadding1D
zero_padding2d = ZeroPadding2D
cropping1d = Cropping1D
cropping2d = Cropping2D
up_sampling1d = UpSampling1D
up_sampling2d = UpSampling2D

max_pooling1d = max_pool1d = MaxPooling1D
max_pooling2d = max_pool2d = MaxPooling2D
max_pooling3d = max_pool3d = MaxPooling3D
average_pooling1d = avg_pooling1d = avg_pool1d = AveragePooling1D
average_pooling2d = avg_pooling2d = avg_pool2d = AveragePooling2D
average_pooling3d = avg_pooling3d = avg_pool3d = AveragePooling3D
global_max_pooling1d = global_max_pool1d = GlobalMaxPooling1D
global_max_pooling2d = global_max_pool2d = GlobalMaxPooling2D
global_average_pooling1d = GlobalAveragePooling1D
global_average_pooling2d = GlobalAveragePooling2D

embedding = Embedding
masking = Masking

rnn = RNN
simple_rnn = SimpleRNN
lstm = LSTM
gru = GRU
conv_lstm2d = ConvLSTM2D

simple_rnn_cell = SimpleRNNCell
lstm_cell = LSTMCell
gru_cell = GRUCell
conv_lstm2d_cell = ConvLSTM2DCell
stacked_rnn_cells = StackedRNNCells

bidirectional = Bidirectional
time_distributed = TimeDistributed

normalization = Normalization
category_encoding = CategoryEncoding
string_lookup = StringLookup
integer_lookup = IntegerLookup
text_vectorization = TextVectorization

resizing = Resizing
center_crop = CenterCrop
random_flip = RandomFlip
random_rotation = RandomRotation
random_zoom = RandomZoom
random_translation = RandomTranslation

_hide_modules(__name__)
_javascript_module(__name__)
