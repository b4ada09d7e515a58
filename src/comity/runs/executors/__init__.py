"""Where jobs are played: in this process, on other cores, or on a Dask cluster."""
