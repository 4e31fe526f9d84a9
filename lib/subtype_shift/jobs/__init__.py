"""Running a grid of studies: in this process, a job to a GPU, or as a Slurm array."""
