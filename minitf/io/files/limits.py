"""How much a model's files may ask for. Raise one by assigning to it, if you trust the file."""

MAX_JSON_BYTES = 64 * 2**20
MAX_JSON_DEPTH = 100  # each model within a model takes 3 levels
MAX_WEIGHT_BYTES = 4 * 2**30  # all the shards together
MAX_RANK = 32
MAX_LAYER_CALLS = 20_000  # in one prediction, counting those within a nested model at each call
MAX_EXAMPLE_SIZE = 2**28  # numbers in what a layer takes or gives, for one example
MAX_SETTING = 2**16  # a size that no weight vouches for, such as a stride or a count of repeats
MAX_GRAPH_NODES = 200_000  # counting those within a function at each call
MAX_LOOP_PASSES = 200_000  # through all of a graph's loops, in one prediction
MAX_PROTOBUF_FIELDS = 4_000_000  # a tensor's values count as one

# Trained weights barely compress, so an archive that swells more than this is a zip bomb.
MAX_ZIP_RATIO = 100
ZIP_ALLOWANCE_BYTES = 64 * 2**20  # what any archive may unpack to, however small it is
