std = "min"
read_globals = { "slurm" }
globals = { "slurm_cli_pre_submit", "slurm_cli_setup_defaults", "slurm_cli_post_submit" }
