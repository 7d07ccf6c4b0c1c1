"""TensorRT on the GPU."""
