"""Reading an upload into a Parquet table with measured columns. `convert.py` tells the steps in order."""
