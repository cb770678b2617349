"""CoreML models: on Apple's runtime, or anywhere by lowering them to ONNX."""
