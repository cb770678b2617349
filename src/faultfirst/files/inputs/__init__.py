"""`Inputs` from arrays, folders of images and texts."""
