"""What the commands find, as the data that `--json` prints and the reports draw."""
