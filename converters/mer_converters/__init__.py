"""Turns training runs into bundles, and bundles into TensorRT engines."""
