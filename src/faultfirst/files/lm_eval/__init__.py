"""The logs that `lm_eval --log_samples` writes for multiple-choice tasks."""
