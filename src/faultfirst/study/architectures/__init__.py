"""The networks of the study: each is one function of `(input_shape, classes, **options)`."""
