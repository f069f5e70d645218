CASES = []
NO_DERIVATIVE = [
    "string.static_regex_replace", "string.string_ngrams", "string.string_split",
    "string.string_to_hash_bucket_fast",
]  # fmt: skip
