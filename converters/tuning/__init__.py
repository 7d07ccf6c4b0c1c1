"""Pruning a trained model: it gives up what matters least, and is fine-tuned on its dataset to make up for that."""
