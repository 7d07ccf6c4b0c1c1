"""TensorRT on the GPU."""

HALF_MODEL = "model-fp16.onnx"  # a jetson bundle's one companion file: the model without its INT8 rounding
