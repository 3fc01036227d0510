"""The networks in PyTorch, for a GPU or an encoder of the user's own. The library trains them."""
