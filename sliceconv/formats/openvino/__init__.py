"""OpenVINO IR: an .xml with the graph, and a .bin with the constants."""
