"""Focus, the stem of early YOLOv5 and of YOLOX, as one convolution."""

from torch import Tensor


def focus_as_conv(weight: Tensor) -> Tensor:
    """The stride-2 kernel that equals Focus's space-to-depth followed by `weight`."""
    outputs, inputs, rows, columns = weight.shape
    # Focus stacks the four pixels of a block with the row offset changing fastest.
    blocks = weight.reshape(outputs, 2, 2, inputs // 4, rows, columns)
    return blocks.permute(0, 3, 4, 2, 5, 1).reshape(outputs, inputs // 4, rows * 2, columns * 2)
