"""Files in, validated Parquet parts and batches of rows out."""
