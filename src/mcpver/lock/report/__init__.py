"""The reports of `status` and `accept`, built from the parts that every other report uses."""
