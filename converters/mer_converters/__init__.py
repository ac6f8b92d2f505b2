"""Turns training runs into bundles, and bundles into TensorRT engines."""

import mer_sdk  # noqa: F401 (it turns off onnxruntime's telemetry, before onnxsim loads that)
