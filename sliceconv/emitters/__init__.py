"""The graph into a format's ops. Each package has `write(model, path, options) -> Written` and `supported_ops()`.

An emitter may change the model. `path` is in a folder of its own, and all that is written there becomes the target.
"""
