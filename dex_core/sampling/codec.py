"""The way between the chains' latents and pictures."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from ..physics.arrays import Array, namespace


class Codec(Protocol):
    """Both chains travel as one batch. Pictures are 2xHxWx3 in 0..1; latents have any shape that starts with 2."""

    def encode(self, pictures: Array) -> Array: ...

    def decode(self, latents: Array) -> Array: ...


@runtime_checkable
class DifferentiableCodec(Codec, Protocol):
    """What gradient mode needs."""

    def decode_with_pullback(self, latents: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The pictures, and a function that carries a gradient on them back to the latents. It is called once."""


class PixelCodec:
    """For a prior that works on the pixels themselves: 2x3xHxW in -1..1."""

    def encode(self, pictures: Array) -> Array:
        return namespace(pictures).moveaxis(pictures, -1, 1) * 2 - 1

    def decode(self, latents: Array) -> Array:
        return (namespace(latents).moveaxis(latents, 1, -1) + 1) / 2

    def decode_with_pullback(self, latents: Array) -> tuple[Array, Callable[[Array], Array]]:
        return self.decode(latents), lambda gradient: namespace(gradient).moveaxis(gradient, -1, 1) / 2


def as_batch(layers: tuple[Array, Array]) -> Array:
    """Two pictures, grey or colour, as a codec takes them."""
    xp = namespace(layers[0])
    batch = xp.stack(layers)
    return batch if batch.shape[-1] == 3 else xp.concatenate([batch] * 3, -1)
