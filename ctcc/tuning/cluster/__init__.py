"""Running a search on the workers of a Dask cluster."""
