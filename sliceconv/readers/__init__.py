"""A format's ops into the graph. Each package has `read(source, ends) -> Model` and `supported_ops()`."""
