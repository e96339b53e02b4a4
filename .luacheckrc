-- Slurm may be built with any Lua from 5.1 on.
std = "min"
max_line_length = 110
read_globals = {"slurm"}
globals = {"slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit"}
