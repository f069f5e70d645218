"""From a traced function to one source file. `exporting.py` lists the stages."""
