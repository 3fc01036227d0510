"""Adam with clipping by the global norm, on flat tensors, as in nn/adam.cpp."""

import torch


class Adam:
    """The library fills and reads its tensors, and counts its steps."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.weights, self.gradient, self.means, self.squares = (
            torch.zeros(size, dtype=torch.float32, device=device) for _ in range(4)
        )
        self.norms = torch.zeros(1, dtype=torch.float64, device=device)
        """The sum of the gradients' norms. While it is not finite, a step changes nothing."""

    def step(
        self,
        *,
        beta1: float,
        beta2: float,
        rate: float,
        square_correction: float,
        epsilon: float,
        max_norm: float,
    ) -> None:
        norm = torch.linalg.vector_norm(self.gradient, dtype=torch.float64)
        self.norms += norm
        # A factor and not a branch, which would make the host wait for the device.
        finite = self.norms.isfinite()
        moves = finite.float()
        gradient = self.gradient
        if max_norm > 0:
            gradient = gradient * (max_norm / norm).clamp(max=1).float()
        gradient = torch.where(finite, gradient, 0)
        self.means.lerp_(gradient, moves * (1 - beta1))
        self.squares.lerp_(gradient.square(), moves * (1 - beta2))
        spread = (self.squares * square_correction).sqrt_().add_(epsilon)
        self.weights.addcdiv_(self.means * moves, spread, value=-rate)
