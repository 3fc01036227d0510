"""The networks and their update in PyTorch, for a GPU or an encoder of the user's own."""
