"""The parts of an Agent: training, evaluating, its run folder and its progress display."""
