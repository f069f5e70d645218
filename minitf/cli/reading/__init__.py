"""The inputs of `minitf predict`. `files` chooses a reader: for arrays, CSV files or images."""
