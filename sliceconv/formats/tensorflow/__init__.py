"""TensorFlow's containers: GraphDef, SavedModel and checkpoint."""
