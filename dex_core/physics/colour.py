"""sRGB and luminance (IEC 61966-2-1). Values above 1 pass through unclipped."""

from .arrays import Array, namespace

_LINEAR_KNEE = 0.0031308
_ENCODED_KNEE = 0.04045


def srgb_to_linear(encoded: Array) -> Array:
    curved = ((encoded.clip(_ENCODED_KNEE, None) + 0.055) / 1.055) ** 2.4
    return namespace(encoded).where(encoded <= _ENCODED_KNEE, encoded / 12.92, curved)


def linear_to_srgb(linear: Array) -> Array:
    # The clip keeps gradients finite in the branch that is not taken.
    curved = 1.055 * linear.clip(_LINEAR_KNEE, None) ** (1 / 2.4) - 0.055
    return namespace(linear).where(linear <= _LINEAR_KNEE, linear * 12.92, curved)


def luminance(linear: Array) -> Array:
    """...xC to ...x1. Grey is its own luminance."""
    if linear.shape[-1] == 1:
        return linear
    return 0.2126 * linear[..., :1] + 0.7152 * linear[..., 1:2] + 0.0722 * linear[..., 2:]
