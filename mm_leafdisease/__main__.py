"""`python -m mm_leafdisease`, which is what torchrun can start."""

from mm_leafdisease.tool.cli.main import app

app(prog_name="leafdisease")
